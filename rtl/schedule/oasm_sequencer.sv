// Runs a die's OASM program, which decides when compute UOPs are released.
//
// It executes CHI, CLO, AMK and NOP of RTMQ v2 with their H and P flags, at that design's cycle
// counts: 1 for an instruction, PauseCycles with P, JumpCycles for a jump. After `CLO TIM T` in
// cycle c, the instruction that follows a hold issues in cycle c + T; a T below 2 never expires.
// Registers $00 and $01 read as zeros and ones. EXC, and the bits of RSM that `Wake` lacks, ignore
// writes. Anything else, or a fetch beyond the RAM, stops the core and pulses `fault_o`.
// The program starts from word 0 once `start_i` is high, and may be loaded during reset.
`default_nettype none

module oasm_sequencer
  import quadring_pkg::*;
#(
  parameter  int unsigned OasmWords = 256,  // instructions, 2 to 65536
  localparam int unsigned IndexBits = $clog2(OasmWords)
) (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  input  wire                  start_i,
  input  wire                  load_valid_i,
  input  wire  [IndexBits-1:0] load_index_i,
  input  wire  [31:0]          load_word_i,
  output logic                 add_valid_o,  // to `uop_release_counter`
  output logic [1:0]           add_index_o,
  output logic [15:0]          add_amount_o,
  input  wire                  awaited_i,
  output logic [31:0]          ttl_o,
  output logic                 fault_o
);

  typedef enum logic [2:0] {Start, Run, Pause, Hold, Stopped} state_e;

  function automatic logic [31:0] nibble_at(input logic [7:0] x_p);
    nibble_at = 32'(x_p[7:4]) << {x_p[3:0], 1'b0};
  endfunction

  state_e state_q;
  oasm_instruction_t word;
  logic [31:0] address_q, next_address, mask, value, timer_value_q, timer_value, countdown_q;
  logic [3:0] pause_q;
  logic timer_enabled_q, issued_enabled_q, timer_pending_q;
  logic is_chi, is_clo, is_amk, holds, pauses, operands_known, target_known;
  logic execute, writes, adds, jumps, timer_expires, wakes;
  logic [7:0] target;

  // Every form becomes a masked write: CHI and CLO are masks over the top and the bottom bits.
  assign is_chi = word.form == OasmFormChi && word[19:12] == 0;
  assign is_clo = word.form >= OasmFormClo && word.form <= OasmFormCloPause;
  assign is_amk = word.form >= OasmFormAmk && !word.subfile;
  assign holds  = word.form == OasmFormCloHold || word.form == OasmFormAmkHold;
  assign pauses = word.form == OasmFormCloPause || word.form == OasmFormAmkPause;
  assign target = word.destination;
  assign mask   = is_chi ? 32'hfff0_0000 : is_clo ? 32'h000f_ffff :
                  word.mask_is_register ? {32{word.mask[0]}} : nibble_at(word.mask);
  assign value  = is_chi ? {word[11:0], 20'd0} : is_clo ? 32'(word[19:0]) :
                  word.value_kind_high ? {32{word.value[0]}} :
                  word.value_kind_low  ? 32'($signed(word.value)) : nibble_at(word.value);

  // A numeric CSR is loaded if the mask ends in binary 10, and added to if it ends in 11.
  assign writes = is_clo || (is_amk && mask[1]);
  assign adds   = is_amk && mask[1:0] == 2'b11;
  assign jumps  = target == 8'(CsrPtr) && writes;

  assign operands_known = is_chi || is_clo || word == 0 || (is_amk &&
      (!word.mask_is_register || word.mask < 2) &&
      (!word.value_kind_high || (word.value_kind_low && word.value < 2)));
  assign target_known = target == 8'(CsrPtr) ? !is_chi && (pauses || !writes) :
      target == 8'(CsrRsm) || target == 8'(CsrExc) || target == 8'(CsrTim) ||
      target == 8'(CsrTtl) || (target[7:2] == 6'(CsrLoad >> 2) && adds);

  assign execute      = state_q == Run && address_q < OasmWords && operands_known && target_known;
  assign next_address = !jumps ? address_q + 1'b1 : adds ? address_q + value : value;
  assign timer_value  = !is_amk ? timer_value_q & ~mask | value :
                        adds ? timer_value_q + value : writes ? value : timer_value_q;
  // Seen one cycle before the next instruction is due.
  assign timer_expires = countdown_q == 2;
  assign wakes = (timer_enabled_q && (timer_expires || timer_pending_q)) ||
                 (issued_enabled_q && awaited_i);

  assign add_valid_o  = execute && target[7:2] == 6'(CsrLoad >> 2);
  assign add_index_o  = target[1:0];
  assign add_amount_o = value[15:0];

  // A jump's target is fetched during its pause, which keeps the adder away from the RAM.
  sync_ram #(.Width(32), .Depth(OasmWords)) program_ram (
    .clk_i,
    .write_i(load_valid_i), .write_addr_i(load_index_i), .write_data_i(load_word_i),
    .read_i(state_q != Hold && state_q != Stopped),
    .read_addr_i(IndexBits'(address_q) + IndexBits'(state_q == Run)), .read_data_o(word)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q   <= Start;
      address_q <= '0;
      pause_q   <= '0;
      fault_o   <= 1'b0;
    end else begin
      fault_o <= state_q == Run && !execute;
      case (state_q)
        Start: if (start_i) state_q <= Run;
        Run: begin
          address_q <= next_address;
          pause_q   <= jumps ? 4'(JumpCycles - 1) : 4'(PauseCycles - 1);
          if (!execute) state_q <= Stopped;
          else if (pauses) state_q <= Pause;
          else if (holds) state_q <= Hold;
        end
        Pause: begin
          pause_q <= pause_q - 1'b1;
          if (pause_q == 1) state_q <= Run;
        end
        Hold: if (wakes) state_q <= Run;
        default: ;
      endcase
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      ttl_o            <= '0;
      timer_value_q    <= '0;
      countdown_q      <= '0;
      timer_enabled_q  <= 1'b0;
      issued_enabled_q <= 1'b0;
      timer_pending_q  <= 1'b0;
    end else begin
      if (countdown_q != 0) countdown_q <= countdown_q - 1'b1;
      if (state_q == Hold) timer_pending_q <= 1'b0;
      else if (timer_expires && timer_enabled_q) timer_pending_q <= 1'b1;

      if (execute && target == 8'(CsrTtl)) ttl_o <= ttl_o & ~mask | value & mask;
      if (execute && target == 8'(CsrTim)) begin
        timer_value_q <= timer_value;
        if (writes) countdown_q <= timer_value;
      end
      if (execute && target == 8'(CsrRsm) && mask != 0) begin
        timer_pending_q <= 1'b0;
        if (mask[5'(WakeTimer)]) timer_enabled_q <= value[5'(WakeTimer)];
        if (mask[5'(WakeIssued)]) issued_enabled_q <= value[5'(WakeIssued)];
      end
    end
  end

endmodule
