// Runs a die's OASM program: RTMQ v2's instructions at its cycle counts, but no multiply or divide.
//
// An instruction takes one cycle, PauseCycles with the P flag, and JumpCycles if it jumps. After
// `CLO TIM T` in cycle c, the instruction that follows a hold issues in cycle c + T. An instruction
// with a bad operand does nothing, and then traps, or stops the core if that trap is off. The
// program may be loaded during reset. Word 0 issues JumpCycles after `start_i`, which waits for the
// TcsWords cycles that clear the registers. docs/oasm.md describes the CSRs of `oasm_csr_file`.
//
// There are four stages: fetch, name the registers, decode and read the operands, execute. Results
// are forwarded, and a jump refills the stages during its pause, so a program cannot see them.
`default_nettype none

module oasm_sequencer
  import quadring_pkg::*;
#(
  parameter  int unsigned OasmWords = 256,  // instructions, 2 to 65536
  localparam int unsigned IndexBits = $clog2(OasmWords)
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire                       keep_pins_i,  // reset then leaves TTL and DIO as they are
  input  wire                       start_i,
  input  wire                       load_valid_i,
  input  wire  [IndexBits-1:0]      load_index_i,
  input  wire  [31:0]               load_word_i,
  output logic                      add_valid_o,  // to `uop_release_counter`
  output logic [2:0]                add_index_o,
  output logic [15:0]               add_amount_o,
  input  wire                       awaited_i,
  input  wire  [Queues-1:0]         engines_i,    // those that have UOPs
  output logic [Queues-1:0]         enable_o,
  output logic [Queues*GapBits-1:0] gaps_o,
  output logic [31:0]               ttl_o,
  output trigger_t                  trigger_o,
  input  wire  [TriggerWires-1:0]   triggers_i,   // the master's, in copies, on its clock
  output logic                      heard_o,      // the toggle of the last that has arrived
  input  wire                       unheard_i,    // `armed_i` may date from before the last trigger
  output logic                      armed_o,
  input  wire  [MaxDies-1:0]        armed_i,      // of each die
  input  wire ram_request_t         ram_i,
  output ram_response_t             ram_o,
  output sequencer_status_t         status_o,
  output logic                      fault_o       // pulses on any fault but a late hold
);

  typedef enum logic [2:0] {Start, Refill, Run, Pause, Hold, Stopped} state_e;

  // Moves that bring a jump's target from the program RAM to execution.
  localparam int unsigned RefillMoves = 4;

  // Where an instruction's operands come from. For a write to a CSR they are its mask and value.
  typedef struct packed {
    logic        first_is_register;
    logic        second_is_register;
    logic        second_is_csr;
    logic [31:0] first;
    logic [31:0] second;
  } operands_t;

  typedef struct packed {
    logic       chi;
    logic       clo;
    logic       amk;
    logic       sfs;
    logic       to_register;
    logic       copies;     // the result is the second operand
    logic       keeps_low;  // but for bits 19:0, which are the first's
    logic       reads_faults;
    logic       holds;
    logic       pauses;
    logic [4:0] operation;
    logic [7:0] csr;
  } action_t;

  typedef struct packed {
    logic      known;
    operands_t operands;
    action_t   action;
  } decoded_t;

  function automatic logic [31:0] nibble_at(input logic [7:0] x_p);
    nibble_at = 32'(x_p[7:4]) << {x_p[3:0], 1'b0};
  endfunction

  function automatic decoded_t decode(input oasm_instruction_t word);
    logic [5:0] operation;
    logic is_alu, is_csr, is_ghi, is_glo, is_opl, is_product, known;
    action_t does;
    operands_t uses;
    operation  = word[23:18];
    is_csr     = operation == 6'(AluCsr) && word[17:8] == 0;
    is_ghi     = operation == 6'(AluGhi) && word[17:12] == 0;
    is_glo     = operation[5:2] == 4'(AluGlo >> 2);
    is_opl     = operation == 6'(AluMuldiv) && word[17] && word.destination == 0;
    is_product = operation == 6'(AluMuldiv) && word[17:2] == 0;
    is_alu     = operation <= 6'(AluXor) || operation == 6'(AluSgn) ||
                 (operation >= 6'(AluAdd) && operation <= 6'(AluSar));

    does.chi         = word.form == OasmFormChi && word[19:12] == 0;
    does.sfs         = word.form == OasmFormChi && word[19:17] == 3'b100 && word.mask == 0;
    does.clo         = word.form >= OasmFormClo && word.form <= OasmFormCloPause;
    does.amk         = word.form >= OasmFormAmk && !word.subfile;
    does.to_register = is_alu || is_csr || is_ghi || is_glo || is_product;
    does.copies      = is_ghi || is_glo || is_csr;
    does.keeps_low   = is_ghi;
    does.holds       = word.form == OasmFormCloHold || word.form == OasmFormAmkHold;
    does.pauses      = word.form == OasmFormCloPause || word.form == OasmFormAmkPause;
    does.operation   = operation[4:0];
    does.csr         = word.destination;

    uses.first_is_register  = is_ghi || ((is_alu || is_opl || does.amk) && word.mask_is_register);
    uses.second_is_register = word.value_kind_low &&
                              (is_alu || is_opl || does.sfs || (does.amk && word.value_kind_high));
    uses.second_is_csr      = is_csr || (does.amk && word.value_kind_high && !word.value_kind_low);
    does.reads_faults       = uses.second_is_csr && word.value == 8'(CsrExc);

    uses.first  = does.chi ? 32'hfff0_0000 : does.clo ? 32'h000f_ffff :
                  does.amk ? nibble_at(word.mask) : 32'($signed(word.mask));
    uses.second = does.chi || is_ghi ? {word[11:0], 20'd0} :
                  does.clo || is_glo ? 32'($signed(word[19:0])) :
                  does.sfs ? 32'(word.value) :
                  does.amk && !word.value_kind_low ? nibble_at(word.value) :
                  32'($signed(word.value));
    known  = does.to_register || is_opl || does.chi || does.sfs || does.clo || does.amk;
    decode = {known, uses, does};
  endfunction

  // GHI keeps the low bits of its destination, so that is its first operand.
  function automatic logic [15:0] registers_of(input logic [31:0] instruction);
    logic unused_kinds;
    unused_kinds = ^instruction[17:16];
    registers_of = {instruction[7:0],
                    instruction[23:18] == 6'(AluGhi) ? instruction[31:24] : instruction[15:8]};
  endfunction

  state_e state_q;
  action_t action_q;
  logic [31:0] address_q, next_address;
  logic [3:0] pause_q;
  logic advance, timer_due, wakes;

  // Fetch. The stages move at the end of each cycle before one in which an instruction may issue.
  // An instruction that faults is followed by a refill or by nothing, so faults play no part here.

  oasm_instruction_t fetched, later_q, next_q;
  logic [IndexBits-1:0] fetch_index_q;
  ram_response_t program_ram, registers_ram;

  assign advance = (state_q == Run && !action_q.pauses && (!action_q.holds || timer_due)) ||
                   (state_q == Hold && wakes) || (state_q == Pause && pause_q == 1) ||
                   (state_q == Refill && pause_q <= 4'(RefillMoves));
  assign next_address = state_q == Run ? address_q + 1'b1 : address_q;

  parity_ram #(.Width(32), .Depth(OasmWords), .Id(RamOasm)) u_program (
    .clk_i, .ram_i, .ram_o(program_ram), .check_i(1'b1),
    .write_i(load_valid_i), .write_addr_i(load_index_i), .write_data_i(load_word_i),
    .read_i(advance), .read_addr_i(fetch_index_q), .read_data_o(fetched)
  );

  always_ff @(posedge clk_i) begin
    if (advance) begin
      {next_q, later_q} <= {later_q, fetched};
      fetch_index_q     <= fetch_index_q + 1'b1;
    end else if (state_q == Refill) begin
      fetch_index_q <= IndexBits'(address_q);
    end
  end

  // Operands.

  logic [1:0][31:0] registers;
  logic [1:0] outside;
  logic [31:0] next_window, csr_value, first_q, second_q, alu_result, result;
  logic bad_fetch_q, bad_source_q, unknown_q;
  logic registers_ready, csr_exists, target_outside, execute;

  oasm_register_file register_file (
    .clk_i, .rst_ni, .ready_o(registers_ready), .window_i(next_window),
    .read_i(advance || state_q == Run), .ram_i, .ram_o(registers_ram),
    .read_register_i(advance ? registers_of(later_q) : registers_of(next_q)),
    .write_register_i(next_q.destination), .read_data_o(registers), .read_outside_o(outside),
    .write_i(execute && action_q.to_register), .write_data_i(result),
    .write_outside_o(target_outside)
  );

  always_ff @(posedge clk_i) begin
    action_t action;
    operands_t operands;
    logic known;
    if (advance) begin
      {known, operands, action} = decode(next_q);
      action_q     <= action;
      first_q      <= operands.first_is_register ? registers[0] : operands.first;
      second_q     <= operands.second_is_register ? registers[1] :
                      operands.second_is_csr ? csr_value : operands.second;
      bad_fetch_q  <= next_address >= OasmWords;
      bad_source_q <= |(outside & {operands.second_is_register, operands.first_is_register});
      unknown_q    <= !known || (operands.second_is_csr && !csr_exists);
    end
  end

  // Damage. The stages read ahead into words that were never loaded, so it counts only if the
  // instruction comes to be executed. A RAM's verdict comes two cycles after the read.

  logic advanced_q, fetched_bad_q, later_bad_q, next_bad_q, word_bad_q;
  logic fetched_bad, later_bad;

  // The verdict is on the word in `later_q` if the stages moved again in between.
  assign fetched_bad = !advanced_q && (fetched_bad_q || program_ram.lost_bundle);
  assign later_bad   = later_bad_q || (advanced_q && program_ram.lost_bundle);

  always_ff @(posedge clk_i) begin
    advanced_q    <= advance;
    fetched_bad_q <= fetched_bad && !advance;
    later_bad_q   <= advance ? fetched_bad : later_bad;
    if (advance) {word_bad_q, next_bad_q} <= {next_bad_q, later_bad};
  end

  // Execute.

  logic is_damaged, attempt, bad_register, bad_operand, csr_refuses, jumps, trap, trap_due;
  logic halts, timing, started_q;
  logic [31:0] jump_target, trap_target;
  logic [FaultBits-1:0] faults, instruction_faults;

  oasm_alu alu (
    .operation_i(action_q.operation), .a_i(first_q), .b_i(second_q), .result_o(alu_result)
  );

  assign result = !action_q.copies ? alu_result :
                  {second_q[31:20], action_q.keeps_low ? first_q[19:0] : second_q[19:0]};

  assign trap         = state_q == Run && trap_due;
  assign is_damaged   = word_bad_q && !bad_fetch_q;
  assign attempt      = state_q == Run && !trap_due && !is_damaged;
  assign bad_register = !bad_fetch_q && (bad_source_q || (action_q.to_register && target_outside));
  assign bad_operand  = !bad_fetch_q && !bad_register && (unknown_q || csr_refuses);
  // The CSRs see to it themselves that what they refuse changes nothing.
  assign execute      = attempt && !bad_fetch_q && !bad_register && !unknown_q;

  assign instruction_faults = !attempt ? '0 : FaultBits'(bad_fetch_q) << FaultFetchRange |
      FaultBits'(bad_register) << FaultRegisterRange | FaultBits'(bad_operand) << FaultOperandRange;

  oasm_csr_file csrs (
    .clk_i, .rst_ni, .keep_pins_i, .next_address_i(next_address), .next_window_o(next_window),
    .read_csr_i(next_q.value), .read_data_o(csr_value), .read_exists_o(csr_exists),
    .address_i(address_q), .execute_i(execute), .reads_faults_i(action_q.reads_faults),
    .chi_i(action_q.chi), .clo_i(action_q.clo), .amk_i(action_q.amk), .sfs_i(action_q.sfs),
    .csr_i(action_q.csr), .mask_i(first_q), .value_i(second_q),
    .holds_i(action_q.holds), .pauses_i(action_q.pauses), .refuses_o(csr_refuses),
    .jumps_o(jumps), .jump_target_o(jump_target),
    .instruction_faults_i(instruction_faults), .faults_o(faults), .fault_o, .halts_o(halts),
    .trap_due_o(trap_due), .trap_i(trap), .trap_target_o(trap_target),
    .held_i(state_q == Hold), .stopped_i(state_q == Stopped),
    .timer_due_o(timer_due), .wakes_o(wakes), .timing_o(timing),
    .add_valid_o, .add_index_o, .add_amount_o, .awaited_i, .engines_i, .enable_o, .gaps_o, .ttl_o,
    .trigger_o, .triggers_i, .heard_o, .unheard_i, .armed_o, .armed_i
  );

  // A damaged instruction does nothing, and the core stops there. The registers are all cleared, so
  // any read of a damaged one counts.
  ram_response_t rams;

  assign rams  = program_ram | registers_ram;
  assign ram_o = {state_q == Run && !trap_due && is_damaged, rams[$bits(rams)-2:0]};

  wire unused_early_verdict = rams.lost_bundle;

  assign status_o.faults  = faults | FaultBits'(state_q == Stopped);
  assign status_o.started = started_q;
  assign status_o.waiting = state_q == Hold && !timing && !wakes;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q   <= Start;
      address_q <= '0;
      pause_q   <= 4'(JumpCycles - 1);
      started_q <= 1'b0;
    end else begin
      case (state_q)
        Start: if (start_i && registers_ready) state_q <= Refill;
        Run: begin
          started_q <= 1'b1;
          if (trap || jumps) begin
            state_q   <= Refill;
            address_q <= trap ? trap_target : jump_target;
            pause_q   <= 4'(JumpCycles - 1);
          end else begin
            address_q <= next_address;
            pause_q   <= 4'(PauseCycles - 1);
            if (halts || is_damaged) begin
              state_q <= Stopped;
            end else if (execute && !csr_refuses) begin
              if (action_q.pauses) state_q <= Pause;
              else if (action_q.holds && !timer_due) state_q <= Hold;
            end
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
