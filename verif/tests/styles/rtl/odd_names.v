// A stage with names that follow no rule, beside a counter on a second clock.
module odd_names (tick, wipe, push, room, word, VALID_A, READY_A, DATA_A, slow_clock, slow_count);
  input tick, wipe, push, READY_A, slow_clock;
  input [7:0] word;
  output room;
  output reg VALID_A;
  output reg [7:0] DATA_A, slow_count = 0;

  assign room = !VALID_A;

  always @(posedge tick or posedge wipe)
    if (wipe) VALID_A <= 0;
    else VALID_A <= VALID_A ? !READY_A : push;

  always @(posedge tick) if (room) DATA_A <= word;

  always @(posedge slow_clock) slow_count <= slow_count + 1;
endmodule
