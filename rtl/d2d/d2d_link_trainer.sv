// Shows that both of a die's links work in a new epoch, before any frame depends on them.
//
// After reset it sends the next die an empty packet, ahead of the first grant. `trained_o` rises
// once a packet has been accepted from the previous die and every credit is back from the next, and
// stays high until reset. With `train_i` low, grants pass at once and it never rises.
`default_nettype none

module d2d_link_trainer import quadring_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 2 or 4
) (
  input  wire               clk_i,
  input  wire               rst_ni,
  input  wire [DieBits-1:0] die_id_i,
  input  wire               train_i,
  input  wire               accepted_i,
  input  wire               credits_home_i,  // allows for a packet by the cycle after it is taken
  output logic              trained_o,
  input  wire               grant_valid_i,
  output logic              grant_ready_o,
  input  wire d2d_message_t grant_message_i,
  output logic              out_valid_o,
  input  wire               out_ready_i,
  output d2d_message_t      out_message_o
);

  d2d_message_t probe;
  logic [DieBits-1:0] next_die;
  logic probing, probed_q, heard_q;

  assign next_die = (die_id_i + 1'b1) & DieBits'(Dies - 1);

  always_comb begin
    probe      = '0;
    probe.dies = MaxDies'(1) << next_die;
  end

  assign probing       = train_i && !probed_q;
  assign out_valid_o   = probing || grant_valid_i;
  assign out_message_o = probing ? probe : grant_message_i;
  assign grant_ready_o = out_ready_i && !probing;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      probed_q  <= 1'b0;
      heard_q   <= 1'b0;
      trained_o <= 1'b0;
    end else begin
      if (probing && out_ready_i) probed_q <= 1'b1;
      if (accepted_i) heard_q <= 1'b1;
      if (probed_q && heard_q && credits_home_i) trained_o <= 1'b1;
    end
  end

endmodule
