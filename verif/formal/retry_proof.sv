// Each flit that the sender takes leaves the receiver once and in order, over wires of any quality.
//
// In each direction the wires hold one word. They may drop a new word, keep theirs for any time,
// and deliver it any number of times. Each flit carries its count, with one bit more than a number.
`default_nettype none

module retry_proof import quadring_pkg::*; #(
  parameter int unsigned Window = 2
) (
  input wire                      clk_i,
  input wire                      offers_i, accepts_i,
  input wire                      carries_flit_i, delivers_flit_i, carries_ack_i, delivers_ack_i,
  input wire [Vcs*CreditBits-1:0] credits_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  typedef logic [FlitNumberBits:0] count_t;
  typedef logic [FlitNumberBits-1:0] number_t;

  count_t        in_q, out_q;
  d2d_flit_t     out_flit;
  d2d_numbered_t sent, forward_q;
  d2d_ack_t      ack, return_q;
  logic in_ready, out_valid, sent_valid, ack_valid, retried, has_flit_q, has_ack_q, retried_q;

  d2d_retry_sender #(.Window(Window), .Patience(4), .Tries(2)) sender (
    .clk_i, .rst_ni, .epoch_i('0), .status_o(), .retried_o(retried), .dead_o(),
    .flit_valid_i(offers_i), .flit_ready_o(in_ready), .flit_i(d2d_flit_t'(in_q)),
    .numbered_valid_o(sent_valid), .numbered_o(sent),
    .ack_valid_i(has_ack_q && delivers_ack_i), .ack_i(return_q)
  );

  d2d_retry_receiver #(.Window(Window)) receiver (
    .clk_i, .rst_ni, .epoch_i('0), .status_i(credits_i),
    .numbered_valid_i(has_flit_q && delivers_flit_i), .numbered_i(forward_q),
    .ack_valid_o(ack_valid), .ack_o(ack),
    .flit_valid_o(out_valid), .flit_ready_i(accepts_i), .flit_o(out_flit)
  );

  always_ff @(posedge clk_i) begin
    if (offers_i && in_ready) in_q <= in_q + 1'b1;
    if (out_valid && accepts_i) out_q <= out_q + 1'b1;
    if (sent_valid && carries_flit_i) {has_flit_q, forward_q} <= {1'b1, sent};
    if (ack_valid && carries_ack_i) {has_ack_q, return_q} <= {1'b1, ack};
    if (retried) retried_q <= 1'b1;
    if (!rst_ni) {in_q, out_q, has_flit_q, has_ack_q, retried_q} <= '0;
  end

  number_t passed, accepted;  // of the flits that the sender holds

  assign passed   = receiver.taken_q - sender.acked_q;
  assign accepted = receiver.expected_q - sender.acked_q;

  always_comb begin
    if (rst_ni) begin
      once_and_in_order: assert (!out_valid || count_t'(out_flit) == out_q);
      none_is_invented: assert (!out_valid || out_q != in_q);
      none_is_forgotten_early: assert (count_t'(in_q - out_q) <= count_t'(sender.held));
      the_queue_has_room: assert (!receiver.is_next || receiver.store);
      all_arrive_after_a_retry: cover (retried_q && out_q == 2 && sender.held == '0);
    end
  end

  // Lemmas: the order of the counts, how old a word on its way can be, and what the RAMs hold.

  localparam int unsigned IndexBits = $clog2(Window);

  function automatic logic is_sound(d2d_numbered_t word, count_t most_age);
    count_t count = count_t'(word.flit), age = in_q - count;
    return word.epoch == '0 && word.number == number_t'(count) && age != '0 && age <= most_age;
  endfunction

  always_comb begin
    if (rst_ni) begin
      assert (sender.stored_q == number_t'(in_q) && receiver.taken_q == number_t'(out_q));
      assert (sender.held <= Window && sender.on_the_way <= sender.held);
      assert (passed <= accepted && accepted <= sender.held && receiver.runs);
      assert (receiver.queued <= Window);
      assert (accepted - passed == receiver.queued + number_t'(out_valid));
      assert (!has_ack_q || number_t'(return_q.taken - sender.acked_q) <= passed);
      assert (!sent_valid || is_sound(sent, count_t'(Window + 1)));
      assert (!has_flit_q || is_sound(forward_q, count_t'(sender.held - accepted + Window + 2)));
    end
  end

  for (genvar slot = 0; slot < Window; slot++) begin : gen_slot
    logic [IndexBits-1:0] in_replay, in_queue;

    assign in_replay = IndexBits'(slot - sender.acked_q);
    assign in_queue  = IndexBits'(slot - receiver.fetched_q);

    always_comb begin
      if (rst_ni && in_replay < sender.held) begin
        assert (count_t'(sender.u_replay.words[slot]) == count_t'(in_q - sender.held + in_replay));
      end
      if (rst_ni && in_queue < receiver.queued) begin
        assert (count_t'(receiver.u_queue.words[slot]) == count_t'(out_q + out_valid + in_queue));
      end
    end
  end

endmodule
