// Runs a die's OASM program: RTMQ v2's instructions at its cycle counts, but no multiply or divide.
//
// An instruction takes one cycle, PauseCycles with the P flag, and JumpCycles if it jumps. After
// `CLO TIM T` in cycle c, the instruction that follows a hold issues in cycle c + T. An instruction
// with a bad operand does nothing, and then traps, or stops the core if that trap is off. The
// program may be loaded during reset. Word 0 issues JumpCycles after `start_i`, which waits for the
// TcsWords cycles that clear the registers. docs/oasm.md describes the CSRs of `oasm_csr_file`.
`default_nettype none

module oasm_sequencer
  import quadring_pkg::*;
#(
  parameter  int unsigned OasmWords = 256,  // instructions, 2 to 65536
  localparam int unsigned IndexBits = $clog2(OasmWords)
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire                       start_i,
  input  wire                       load_valid_i,
  input  wire  [IndexBits-1:0]      load_index_i,
  input  wire  [31:0]               load_word_i,
  output logic                      add_valid_o,  // to `uop_release_counter`
  output logic [1:0]                add_index_o,
  output logic [15:0]               add_amount_o,
  input  wire                       awaited_i,
  input  wire  [Queues-1:0]         engines_i,    // those that have UOPs
  output logic [Queues-1:0]         enable_o,
  output logic [Queues*GapBits-1:0] gaps_o,
  output logic [31:0]               ttl_o,
  output trigger_t                  trigger_o,
  input  wire trigger_t             trigger_i,    // from the master, on its clock
  output logic                      armed_o,
  input  wire  [MaxDies-1:0]        armed_i,      // from each die, on its clock
  output sequencer_status_t         status_o,
  output logic                      fault_o       // pulses on any fault but a late hold
);

  typedef enum logic [2:0] {Start, Refill, Run, Pause, Hold, Stopped} state_e;

  function automatic logic [31:0] nibble_at(input logic [7:0] x_p);
    nibble_at = 32'(x_p[7:4]) << {x_p[3:0], 1'b0};
  endfunction

  // GHI keeps the low bits of its destination, so that is its first operand.
  function automatic logic [15:0] registers_of(input logic [31:0] instruction);
    logic unused_kinds;
    unused_kinds = ^instruction[17:16];
    registers_of = {instruction[7:0],
                    instruction[23:18] == 6'(AluGhi) ? instruction[31:24] : instruction[15:8]};
  endfunction

  state_e state_q;
  oasm_instruction_t word_q;
  logic [31:0] following, address_q;
  logic [3:0] pause_q;

  // Decode.

  logic [5:0] operation;
  logic is_chi, is_sfs, is_clo, is_amk, is_alu, is_csr, is_ghi, is_glo, is_opl, is_product;
  logic to_register, uses_first, uses_second, reads_csr, holds, pauses;

  assign operation  = word_q[23:18];
  assign is_chi     = word_q.form == OasmFormChi && word_q[19:12] == 0;
  assign is_sfs     = word_q.form == OasmFormChi && word_q[19:17] == 3'b100 && word_q.mask == 0;
  assign is_clo     = word_q.form >= OasmFormClo && word_q.form <= OasmFormCloPause;
  assign is_amk     = word_q.form >= OasmFormAmk && !word_q.subfile;
  assign is_csr     = operation == 6'(AluCsr) && word_q[17:8] == 0;
  assign is_ghi     = operation == 6'(AluGhi) && word_q[17:12] == 0;
  assign is_glo     = operation[5:2] == 4'(AluGlo >> 2);
  assign is_opl     = operation == 6'(AluMuldiv) && word_q[17] && word_q.destination == 0;
  assign is_product = operation == 6'(AluMuldiv) && word_q[17:2] == 0;
  assign is_alu     = operation <= 6'(AluXor) || operation == 6'(AluSgn) ||
                      (operation >= 6'(AluAdd) && operation <= 6'(AluSar));

  assign to_register = is_alu || is_csr || is_ghi || is_glo || is_product;
  assign uses_first  = is_ghi || ((is_alu || is_opl || is_amk) && word_q.mask_is_register);
  assign uses_second = word_q.value_kind_low &&
                       (is_alu || is_opl || is_sfs || (is_amk && word_q.value_kind_high));
  assign reads_csr   = is_csr || (is_amk && word_q.value_kind_high && !word_q.value_kind_low);
  assign holds       = word_q.form == OasmFormCloHold || word_q.form == OasmFormAmkHold;
  assign pauses      = word_q.form == OasmFormCloPause || word_q.form == OasmFormAmkPause;

  // Operands. Every write to a CSR becomes a masked one.

  logic [1:0][31:0] registers;
  logic [1:0] outside;
  logic [31:0] window, csr_value, first, second, mask, value, alu_result, result;
  logic registers_ready, target_outside, execute;

  assign first  = uses_first ? registers[0] : 32'($signed(word_q.mask));
  assign second = uses_second ? registers[1] : reads_csr ? csr_value : 32'($signed(word_q.value));
  assign mask   = is_chi ? 32'hfff0_0000 : is_clo ? 32'h000f_ffff :
                  uses_first ? first : nibble_at(word_q.mask);
  assign value  = is_chi ? {word_q[11:0], 20'd0} : is_clo ? 32'(word_q[19:0]) :
                  is_sfs && !uses_second ? 32'(word_q.value) :
                  word_q.value_kind_high || word_q.value_kind_low ? second :
                  nibble_at(word_q.value);
  assign result = is_csr ? csr_value : is_ghi ? {word_q[11:0], first[19:0]} :
                  is_glo ? 32'($signed(word_q[19:0])) : alu_result;

  oasm_alu alu (.operation_i(operation[4:0]), .a_i(first), .b_i(second), .result_o(alu_result));

  // While the core stands still, the next instruction is already in `word_q`.
  oasm_register_file register_file (
    .clk_i, .rst_ni, .ready_o(registers_ready), .window_i(window),
    .read_register_i(registers_of(state_q == Run ? following : word_q)),
    .read_data_o(registers), .read_outside_o(outside),
    .write_i(execute && to_register), .write_register_i(word_q.destination), .write_data_i(result),
    .write_outside_o(target_outside)
  );

  // Faults.

  logic attempt, known, bad_fetch, bad_register, bad_operand, csr_refuses, jumps, trap, trap_due;
  logic on_time, wakes, halts, timing;
  logic [31:0] jump_target, trap_target;
  logic [FaultBits-1:0] faults, instruction_faults;

  assign trap         = state_q == Run && trap_due;
  assign attempt      = state_q == Run && !trap_due;
  assign known        = to_register || is_opl || is_chi || is_sfs || is_clo || is_amk;
  assign bad_fetch    = address_q >= OasmWords;
  assign bad_register = !bad_fetch && ((uses_first && outside[0]) || (uses_second && outside[1]) ||
                                       (to_register && target_outside));
  assign bad_operand  = !bad_fetch && !bad_register && (!known || csr_refuses);
  assign execute      = attempt && !bad_fetch && !bad_register && !bad_operand;

  assign instruction_faults = !attempt ? '0 : FaultBits'(bad_fetch) << FaultFetchRange |
      FaultBits'(bad_register) << FaultRegisterRange | FaultBits'(bad_operand) << FaultOperandRange;

  oasm_csr_file csrs (
    .clk_i, .rst_ni, .address_i(address_q), .execute_i(execute),
    .read_i(reads_csr), .read_csr_i(word_q.value), .read_data_o(csr_value),
    .chi_i(is_chi), .clo_i(is_clo), .amk_i(is_amk), .sfs_i(is_sfs), .csr_i(word_q.destination),
    .mask_i(mask), .value_i(value), .holds_i(holds), .pauses_i(pauses), .refuses_o(csr_refuses),
    .jumps_o(jumps), .jump_target_o(jump_target), .window_o(window),
    .instruction_faults_i(instruction_faults), .faults_o(faults), .fault_o, .halts_o(halts),
    .trap_due_o(trap_due), .trap_i(trap), .trap_target_o(trap_target),
    .held_i(state_q == Hold), .stopped_i(state_q == Stopped),
    .on_time_o(on_time), .wakes_o(wakes), .timing_o(timing),
    .add_valid_o, .add_index_o, .add_amount_o, .awaited_i, .engines_i, .enable_o, .gaps_o, .ttl_o,
    .trigger_o, .trigger_i, .armed_o, .armed_i
  );

  // Fetch. The RAM's output is the word after `word_q`; a jump refills both during its pause.

  logic refill_first, advance, started_q;

  assign refill_first = state_q == Refill && 32'(pause_q) == JumpCycles - 1;
  assign advance      = state_q == Run || (state_q == Refill && 32'(pause_q) == JumpCycles - 2);

  sync_ram #(.Width(32), .Depth(OasmWords)) program_ram (
    .clk_i,
    .write_i(load_valid_i), .write_addr_i(load_index_i), .write_data_i(load_word_i),
    .read_i(refill_first || advance),
    .read_addr_i(IndexBits'(address_q + (state_q == Run ? 32'd2 : 32'(advance)))),
    .read_data_o(following)
  );

  assign status_o.faults  = faults | FaultBits'(state_q == Stopped);
  assign status_o.started = started_q;
  assign status_o.waiting = state_q == Hold && !timing && !wakes;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q   <= Start;
      word_q    <= '0;
      address_q <= '0;
      pause_q   <= 4'(JumpCycles - 1);
      started_q <= 1'b0;
    end else begin
      if (advance) word_q <= following;
      case (state_q)
        Start: if (start_i && registers_ready) state_q <= Refill;
        Run: begin
          started_q <= 1'b1;
          if (trap || (execute && jumps)) begin
            state_q   <= Refill;
            address_q <= trap ? trap_target : jump_target;
            pause_q   <= 4'(JumpCycles - 1);
          end else begin
            address_q <= address_q + 1'b1;
            pause_q   <= 4'(PauseCycles - 1);
            if (halts) state_q <= Stopped;
            else if (execute && pauses) state_q <= Pause;
            else if (execute && holds && !on_time) state_q <= Hold;
          end
        end
        Refill, Pause: begin
          pause_q <= pause_q - 1'b1;
          if (pause_q == 1) state_q <= Run;
        end
        Hold: if (wakes) state_q <= Run;
        default: ;
      endcase
    end
  end

endmodule
