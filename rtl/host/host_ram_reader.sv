// Fetches the words of a stopped die's RAMs, 32 bits at a time, ahead of the host's reads.
//
// A new pointer, or a step from one word to the next, asks the RAMs for that word. `busy_o` is then
// high until the slowest could have answered, and neither may come meanwhile. After that,
// `found_o` says whether `word_o` holds an answer. Reset and `forget_i` drop the word.
`default_nettype none

module host_ram_reader import quadring_pkg::*; (
  input  wire                clk_i,
  input  wire                rst_ni,
  input  wire                forget_i,
  input  wire                pointer_valid_i,
  input  wire read_pointer_t pointer_i,
  input  wire                step_i,  // only with `found_o`
  output logic               busy_o,
  output read_pointer_t      pointer_o,
  output logic               found_o,
  output logic [31:0]        word_o,
  output ram_request_t       ram_o,
  input  wire ram_response_t ram_i
);

  // The SRAM is the slowest. Its answer is registered once on the way here, and the others twice.
  localparam int unsigned AnswerCycles = SramReadLatency + 3;

  logic [AnswerCycles-1:0] asked_q;
  logic asks, last_q;

  assign asks   = pointer_valid_i || step_i;
  assign busy_o = asked_q != '0;
  assign ram_o  = {asked_q[0], pointer_o};

  always_ff @(posedge clk_i) begin
    if (ram_i.found) {last_q, word_o} <= {ram_i.last, ram_i.data};
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {asked_q, pointer_o, found_o} <= '0;
    end else begin
      asked_q <= {asked_q[AnswerCycles-2:0], asks};
      found_o <= (found_o || (busy_o && ram_i.found)) && !asks && !forget_i;
      if (pointer_valid_i) begin
        pointer_o <= pointer_i;
      end else if (step_i) begin
        pointer_o.word  <= last_q ? '0 : pointer_o.word + 1'b1;
        pointer_o.entry <= pointer_o.entry + AddressBits'(last_q);
      end
    end
  end

  quadring_assert u_assert_asked_at_rest (.clk_i, .rst_ni, .holds_i(!(busy_o && asks)));

  wire unused_damage = ^{ram_i.lost_data, ram_i.lost_bundle};

endmodule
