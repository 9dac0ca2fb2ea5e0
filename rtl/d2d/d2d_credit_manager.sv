// Knows whether the next die has a free packet slot on one virtual channel.
//
// The receiver reports how many slots it has ever freed, as a Gray count on any clock, so a
// value that is missed is made good by the next. `available_o` allows for a credit spent in the
// cycle before, and for one returned three or four cycles before. Reset restores all credits,
// and must last until the receiver's cleared count has had three cycles to arrive.
`default_nettype none

module d2d_credit_manager import quadring_pkg::*; #(
  parameter int unsigned Slots = VcSlots  // packet slots at the receiver
) (
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire  [CreditBits-1:0] freed_gray_i,
  input  wire                   spend_i,  // only while `available_o`
  output logic                  available_o,
  output logic [CreditBits-1:0] owed_o    // credits spent and not yet back
);

  if (Slots < 1 || Slots >= 2 ** CreditBits) begin : gen_bad_slots
    $error("d2d_credit_manager: Slots must be at least 1, and fit in a credit count");
  end

  logic [CreditBits-1:0] freed_gray, freed, spent_d, spent_q;

  cdc_synchronizer #(.Width(CreditBits)) u_freed (
    .clk_i,
    .rst_ni (1'b1),
    .async_i(freed_gray_i),
    .sync_o (freed_gray)
  );

  for (genvar i = 0; i < CreditBits; i++) begin : gen_binary
    assign freed[i] = ^freed_gray[CreditBits-1:i];
  end

  assign spent_d = spend_i ? spent_q + 1'b1 : spent_q;
  assign owed_o  = spent_q - freed;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      spent_q     <= '0;
      available_o <= 1'b1;
    end else begin
      spent_q     <= spent_d;
      available_o <= CreditBits'(spent_d - freed) < CreditBits'(Slots);
    end
  end

  quadring_assert u_assert_credit_to_spend (.clk_i, .rst_ni, .holds_i(!spend_i || available_o));

endmodule
