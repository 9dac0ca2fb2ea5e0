// Compares the counts that an OASM program raises with the UOPs that have issued.
//
// LOAD lets compute UOPs prefetch and PLAY lets them issue. `awaited_o` is high while every UOP
// counted by AWAIT has issued; it is a level, so a wake-up cannot be lost. Raising DUE past the
// UOPs issued is a missed deadline. FETCH lets the fetch queue's UOPs issue. Writing PENDING is a
// missed deadline too, if more of those than its value have yet to complete. Outputs change in the
// cycle after their cause. Reset clears the counts.
`default_nettype none

module uop_release_counter
  import quadring_pkg::*;
(
  input  wire         clk_i,
  input  wire         rst_ni,
  input  wire         add_valid_i,
  input  wire  [2:0]  add_index_i,   // the CSR's address less that of LOAD; 4 for FETCH, 5 for PENDING
  input  wire  [15:0] add_amount_i,
  input  wire         issued_i,
  input  wire         fetch_issued_i,
  input  wire         fetch_done_i,
  output logic        may_fetch_o,
  output logic        loaded_o,
  output logic        played_o,
  output logic        awaited_o,
  output logic        deadline_miss_o
);

  localparam int unsigned Fetch = 4, Pending = 5;

  logic [Fetch:0] ahead;
  logic signed [15:0] pending_q;
  logic due_raised_q, load_late_q;

  for (genvar index = 0; index <= Fetch; index++) begin : gen_count
    // The count less the UOPs issued.
    logic signed [15:0] lead_q;

    assign ahead[index] = lead_q > 0;

    always_ff @(posedge clk_i) begin
      if (!rst_ni) lead_q <= '0;
      else lead_q <= lead_q + (add_valid_i && add_index_i == index ? add_amount_i : 16'd0) -
                     16'(index == Fetch ? fetch_issued_i : issued_i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) due_raised_q <= 1'b0;
    else due_raised_q <= add_valid_i && add_index_i == 3'(CsrDue[1:0]);
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      pending_q   <= '0;
      load_late_q <= 1'b0;
    end else begin
      pending_q   <= pending_q + (add_valid_i && add_index_i == 3'(Fetch) ? add_amount_i : 16'd0) -
                     16'(fetch_done_i);
      load_late_q <= add_valid_i && add_index_i == 3'(Pending) && pending_q > $signed(add_amount_i);
    end
  end

  assign loaded_o        = ahead[3'(CsrLoad[1:0])];
  assign played_o        = ahead[3'(CsrPlay[1:0])];
  assign awaited_o       = !ahead[3'(CsrAwait[1:0])];
  assign deadline_miss_o = (due_raised_q && ahead[3'(CsrDue[1:0])]) || load_late_q;
  assign may_fetch_o     = ahead[Fetch];

endmodule
