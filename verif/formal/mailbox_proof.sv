// The reader has only whole values that were written, never goes back, and gets the last of them.
//
// The mailbox never looks into a value, so the writer counts, and stops before its count wraps.
`default_nettype none

module mailbox_proof (
  input wire write_clk_i, read_clk_i,
  input wire changes_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i(write_clk_i), .rst_no(rst_ni));

  localparam int unsigned Width = 3, Rounds = 14;

  logic [Width-1:0] written_q, copy, copy_q;
  logic [2**Width-1:0] posted_q;

  cdc_mailbox #(.Width(Width)) dut (
    .write_clk_i, .write_rst_ni(rst_ni), .write_value_i(written_q),
    .read_clk_i, .read_rst_ni(rst_ni), .read_value_o(copy)
  );

  // A round is an edge of the writer's clock and then one of the reader's, since the last change.
  logic [4:0] started_q, ended_q;
  logic [Width-1:0] timed_q;

  always_ff @(posedge write_clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {written_q, started_q} <= '0;
      posted_q <= 1;
    end else begin
      posted_q[dut.letter_q] <= 1'b1;
      if (changes_i && written_q != '1) {written_q, started_q} <= {written_q + 1'b1, 5'd0};
      else if (timed_q == written_q && started_q == ended_q && started_q < Rounds) begin
        started_q <= started_q + 1'b1;
      end
    end
  end

  always_ff @(posedge read_clk_i or negedge rst_ni) begin
    if (!rst_ni) {copy_q, ended_q, timed_q} <= '0;
    else {copy_q, ended_q, timed_q} <= {copy, started_q, written_q};
  end

  always_comb begin
    both_see_reset: assume (rst_ni || (write_clk_i && read_clk_i));
    if (rst_ni) begin
      still_while_copied: assert (dut.sent_seen == dut.taken_q || dut.sent_q != dut.taken_seen);
      was_written: assert (copy <= written_q && (posted_q[copy] || copy == dut.letter_q));
      never_goes_back: assert (copy >= copy_q);
      the_last_arrives: assert (started_q < Rounds || copy == written_q);
      a_value_is_missed: cover (copy > copy_q + 1'b1 && copy_q != '1);
    end
  end

endmodule
