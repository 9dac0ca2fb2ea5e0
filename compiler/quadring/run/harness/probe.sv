// Tells the C++ harness what a die's engines do: each SRAM write, each issue and each completion.
//
// It is bound into the dies only in the build that traces a wrong result, and drives nothing.
`default_nettype none

module quadring_probe
  import quadring_pkg::*;
#(
  parameter int unsigned Ports = 4  // the engines' write ports, which come before the host's
) (
  input wire                              clk_i,
  input wire                              rst_ni,
  input wire [DieBits-1:0]                die_id_i,
  input wire [Ports-1:0]                  write_i,
  input wire [Ports-1:0][AddressBits-1:0] address_i,
  input wire [Ports-1:0][WordBits-1:0]    word_i,
  input wire [Queues-1:0]                 issue_i,
  input wire [Queues-1:0]                 done_i
);

  localparam int Write = 0, Issue = 1, Done = 2;

  import "DPI-C" function void quadring_event(
    input int die, input int kind, input int unit, input int address, input bit [WordBits-1:0] word
  );

  always @(posedge clk_i) begin
    if (rst_ni) begin
      for (int port = 0; port < Ports; port++) begin
        if (write_i[port]) begin
          quadring_event(int'(die_id_i), Write, port, int'(address_i[port]), word_i[port]);
        end
      end
      for (int queue = 0; queue < Queues; queue++) begin
        if (issue_i[queue]) quadring_event(int'(die_id_i), Issue, queue, 0, '0);
        if (done_i[queue]) quadring_event(int'(die_id_i), Done, queue, 0, '0);
      end
    end
  end

endmodule

bind quadring_die quadring_probe #(.Ports(Writers)) probe (
  .clk_i, .rst_ni(engines_rst_n), .die_id_i,
  .write_i(writes_granted), .address_i(u_memory.write_addr[Writers-1:0]),
  .word_i(u_memory.write_wdata[Writers-1:0]), .issue_i(u_control.issue), .done_i(u_control.done)
);

`default_nettype wire
