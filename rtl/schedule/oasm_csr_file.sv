// The sequencer's CSRs, and what they do: the timer, wake-ups, traps, pins, engines and triggers.
//
// `refuses_o` and `jumps_o` follow the instruction in the same cycle; state changes only with
// `execute_i`, and not if it is refused. A read is for the next instruction, and gives what the CSR
// will hold in the next cycle. Every wake-up but the timer's and the program's own is a level or is
// kept until a hold takes it, so a write to RSM cannot lose it.
`default_nettype none

module oasm_csr_file
  import quadring_pkg::*;
(
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire                       keep_pins_i,
  // The next instruction.
  input  wire  [31:0]               next_address_i,
  output logic [31:0]               next_window_o,
  input  wire  [7:0]                read_csr_i,
  output logic [31:0]               read_data_o,
  output logic                      read_exists_o,
  // This instruction.
  input  wire  [31:0]               address_i,
  input  wire                       execute_i,
  input  wire                       reads_faults_i,  // its operand is EXC
  input  wire                       chi_i,
  input  wire                       clo_i,
  input  wire                       amk_i,
  input  wire                       sfs_i,
  input  wire  [7:0]                csr_i,
  input  wire  [31:0]               mask_i,
  input  wire  [31:0]               value_i,
  input  wire                       holds_i,
  input  wire                       pauses_i,
  output logic                      refuses_o,
  output logic                      jumps_o,
  output logic [31:0]               jump_target_o,
  // Faults and traps.
  input  wire  [FaultBits-1:0]      instruction_faults_i,
  output logic [FaultBits-1:0]      faults_o,
  output logic                      fault_o,
  output logic                      halts_o,
  output logic                      trap_due_o,
  input  wire                       trap_i,
  output logic [31:0]               trap_target_o,
  // Holds.
  input  wire                       held_i,
  input  wire                       stopped_i,
  output logic                      timer_due_o,  // it would end this instruction's hold at once
  output logic                      wakes_o,
  output logic                      timing_o,
  // The die: see `oasm_sequencer`.
  output logic                      add_valid_o,
  output logic [2:0]                add_index_o,
  output logic [15:0]               add_amount_o,
  input  wire                       awaited_i,
  input  wire  [Queues-1:0]         engines_i,
  output logic [Queues-1:0]         enable_o,
  output logic [Queues*GapBits-1:0] gaps_o,
  output logic [31:0]               ttl_o,
  output trigger_t                  trigger_o,
  input  wire  [TriggerWires-1:0]   triggers_i,
  output logic                      heard_o,
  input  wire                       unheard_i,
  output logic                      armed_o,
  input  wire  [MaxDies-1:0]        armed_i
);

  localparam logic [FaultBits-1:0] Late = FaultBits'(1) << FaultLateHold;

  typedef struct packed {
    logic [31:0]               link;
    logic [31:0]               handler;
    logic [31:0]               window;
    logic [31:0]               timer;
    logic [31:0]               timeout;
    logic [31:0]               match;
    logic [31:0]               code;
    logic [4:0]                listens;
    logic [FaultBits-1:0]      traps;
    logic [MaxDies-1:0]        slaves;
    logic [Queues-1:0]         enable;
    trigger_t                  trigger;
    logic [$clog2(Queues)-1:0] gap_member;
    logic                      dio_member;
    logic                      scp_member;
  } csrs_t;

  typedef struct packed {
    logic [31:0] levels;
    logic [31:0] inputs;
    logic [31:0] inverted;
  } pins_t;

  csrs_t csrs_d, csrs_q;
  pins_t pins_d, pins_q;
  logic [Queues*GapBits-1:0] gaps_d;
  logic [FaultBits-1:0] unread_d, unread_q;
  logic [4:0] listens;

  function automatic logic is_readable(input logic [7:0] csr);
    case (csr)
      8'(CsrPtr), 8'(CsrLnk), 8'(CsrRsm), 8'(CsrExc), 8'(CsrEhn), 8'(CsrStk), 8'(CsrScp),
      8'(CsrTim), 8'(CsrTtl), 8'(CsrDio), 8'(CsrEnable), 8'(CsrGap), 8'(CsrTrig), 8'(CsrSlaves),
      8'(CsrTimeout): is_readable = 1'b1;
      default:        is_readable = 1'b0;
    endcase
  endfunction

  function automatic logic [31:0] merged(input logic [31:0] old, mask, value);
    merged = old & ~mask | value & mask;
  endfunction

  // AMK loads a numeric CSR if the mask ends in binary 10, and adds to it if it ends in 11. TIM is
  // always loaded, because RTMQ's own tools also treat it as a flag CSR.
  logic writes, is_count, is_pending, adds, loads, strobed, write, member_exists, write_refused;
  logic [31:0] numeric_mask, masked;

  assign writes       = chi_i || clo_i || amk_i;
  assign write        = execute_i && writes;
  assign is_count     = csr_i[7:2] == 6'(CsrLoad >> 2) || csr_i == 8'(CsrFetch);
  assign is_pending   = csr_i == 8'(CsrPending);
  assign adds         = amk_i && &mask_i[1:0];
  assign loads        = amk_i ? mask_i[1] : clo_i;
  assign strobed      = execute_i && (clo_i || (amk_i && mask_i != 0));
  assign numeric_mask = amk_i ? {32{mask_i[1]}} : mask_i;
  assign masked       = value_i & mask_i;

  assign member_exists = csr_i == 8'(CsrGap) ? value_i < Queues :
                         csr_i == 8'(CsrDio) ? value_i >> 1 == 32'(MemberDir) >> 1 :
                         csr_i == 8'(CsrScp) && value_i >> 1 == 32'(MemberCdm) >> 1;
  assign write_refused = writes && (
      is_count ? !adds : is_pending ? !clo_i :
      csr_i == 8'(CsrPtr) ? chi_i || (loads && !pauses_i) :
      csr_i == 8'(CsrLnk) || (!is_readable(csr_i) && csr_i != 8'(CsrInit)));
  assign refuses_o     = write_refused || (sfs_i && !member_exists);

  assign jumps_o       = execute_i && csr_i == 8'(CsrPtr) && loads && pauses_i;
  assign jump_target_o = adds ? address_i + value_i : merged(address_i, numeric_mask, value_i);
  assign add_valid_o   = execute_i && (is_count ? adds : is_pending && clo_i);
  assign add_index_o   = is_pending ? 3'd5 : csr_i == 8'(CsrFetch) ? 3'd4 : {1'b0, csr_i[1:0]};
  assign add_amount_o  = value_i[15:0];
  assign next_window_o = csrs_d.window;
  assign trap_target_o = csrs_q.handler;
  assign enable_o      = csrs_q.enable;
  assign trigger_o     = csrs_q.trigger;
  assign listens       = csrs_q.listens;

  // Each CSR merges the operand into itself, which is quicker than choosing the CSR first.
  always_comb begin
    csrs_d = csrs_q;
    pins_d = pins_q;
    gaps_d = gaps_o;
    if (trap_i) csrs_d.link = address_i;
    if (jumps_o) csrs_d.link = address_i + 1'b1;
    if (execute_i && sfs_i && member_exists) begin
      if (csr_i == 8'(CsrDio)) csrs_d.dio_member = value_i[0];
      if (csr_i == 8'(CsrScp)) csrs_d.scp_member = value_i[0];
      if (csr_i == 8'(CsrGap)) csrs_d.gap_member = value_i[$clog2(Queues)-1:0];
    end
    if (write) begin
      case (csr_i)
        8'(CsrRsm): csrs_d.listens = 5'(merged(32'(listens), mask_i, value_i)) & ~5'd1;
        8'(CsrExc): begin
          csrs_d.traps = FaultBits'(merged(32'(csrs_q.traps), mask_i, value_i)) & ~FaultBits'(1);
        end
        8'(CsrEhn): csrs_d.handler = merged(csrs_q.handler, mask_i, value_i);
        8'(CsrStk): begin
          csrs_d.window = adds ? csrs_q.window + value_i :
                                 merged(csrs_q.window, numeric_mask, value_i);
        end
        8'(CsrScp): begin
          if (csrs_q.scp_member) csrs_d.code = merged(csrs_q.code, mask_i, value_i);
          else csrs_d.match = merged(csrs_q.match, mask_i, value_i);
        end
        8'(CsrTim): csrs_d.timer = merged(csrs_q.timer, numeric_mask, value_i);
        8'(CsrTtl): pins_d.levels = merged(pins_q.levels, mask_i, value_i);
        8'(CsrDio): begin
          if (csrs_q.dio_member) pins_d.inverted = merged(pins_q.inverted, mask_i, value_i);
          else pins_d.inputs = merged(pins_q.inputs, mask_i, value_i);
        end
        8'(CsrInit):   csrs_d.enable = enable_o | masked[Queues-1:0] & engines_i;
        8'(CsrEnable): csrs_d.enable = Queues'(merged(32'(enable_o), mask_i, value_i));
        8'(CsrGap): begin
          for (int queue = 0; queue < Queues; queue++) begin
            if (int'(csrs_q.gap_member) == queue) begin
              gaps_d[GapBits*queue+:GapBits] =
                  GapBits'(merged(32'(gaps_o[GapBits*queue+:GapBits]), mask_i, value_i));
            end
          end
        end
        8'(CsrTrig): begin
          csrs_d.trigger = {trigger_o.toggle ^ strobed,
                            TriggerCodeBits'(merged(32'(trigger_o.code), mask_i, value_i))};
        end
        8'(CsrSlaves):  csrs_d.slaves = MaxDies'(merged(32'(csrs_q.slaves), mask_i, value_i));
        8'(CsrTimeout): csrs_d.timeout = merged(csrs_q.timeout, mask_i, value_i);
        default: ;
      endcase
    end
  end

  assign read_exists_o = is_readable(read_csr_i);

  always_comb begin
    case (read_csr_i)
      8'(CsrPtr):     read_data_o = next_address_i;
      8'(CsrLnk):     read_data_o = csrs_q.link;  // a refill follows each change
      8'(CsrRsm):     read_data_o = 32'(csrs_d.listens);
      8'(CsrExc):     read_data_o = 32'(unread_d);
      8'(CsrEhn):     read_data_o = csrs_d.handler;
      8'(CsrStk):     read_data_o = csrs_d.window;
      8'(CsrScp):     read_data_o = csrs_d.scp_member ? csrs_d.code : csrs_d.match;
      8'(CsrTim):     read_data_o = csrs_d.timer;
      8'(CsrTtl):     read_data_o = pins_d.levels;
      8'(CsrDio):     read_data_o = csrs_d.dio_member ? pins_d.inverted : pins_d.inputs;
      8'(CsrEnable):  read_data_o = 32'(csrs_d.enable);
      8'(CsrGap):     read_data_o = 32'(gaps_d[GapBits*csrs_d.gap_member+:GapBits]);
      8'(CsrTrig):    read_data_o = 32'(csrs_d.trigger.code);
      8'(CsrSlaves):  read_data_o = 32'(csrs_d.slaves);
      8'(CsrTimeout): read_data_o = csrs_d.timeout;
      default:        read_data_o = '0;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {csrs_q, gaps_o} <= '0;
    end else begin
      csrs_q <= csrs_d;
      gaps_o <= gaps_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni && !keep_pins_i) begin
      {pins_q, ttl_o} <= '0;
    end else begin
      pins_q <= pins_d;
      // The pins have flip-flops of their own, so that they never glitch.
      ttl_o  <= (pins_d.levels ^ pins_d.inverted) & ~pins_d.inputs;
    end
  end

  // Wake-ups. By the time that a trigger is reported as heard, `armed_o` has allowed for it.

  logic [TriggerCodeBits-1:0] arrived_code, trigger_code_d, trigger_code_q;
  logic [31:0] countdown_q, hold_left_q;
  logic arrives, all_armed, trigger_seen_q, woken_q;
  // `wakes_o` moves the whole core, so its wide comparisons are made a cycle ahead.
  logic expires_q, code_matches_q, has_timeout_q, overdue_q;
  logic sets_timer, sets_code, timer_wakes, on_time, triggered, cause, limited, times_out;

  cdc_event #(.Width(TriggerCodeBits)) u_trigger (
    .clk_i, .rst_ni, .toggles_i(triggers_i[TriggerWires-1-:WireCopies]),
    .values_i(triggers_i[WireCopies*TriggerCodeBits-1:0]),
    .heard_o, .event_o(arrives), .value_o(arrived_code)
  );

  assign sets_timer     = execute_i && csr_i == 8'(CsrTim) && loads;
  assign sets_code      = strobed && csr_i == 8'(CsrScp) && csrs_q.scp_member;
  assign trigger_code_d = arrives ? arrived_code :
                          sets_code ? csrs_d.code[TriggerCodeBits-1:0] : trigger_code_q;

  assign timer_wakes = expires_q && !stopped_i && listens[WakeTimer];
  assign timer_due_o = expires_q && (csr_i == 8'(CsrRsm) && mask_i[5'(WakeTimer)] ?
                                     value_i[5'(WakeTimer)] : listens[WakeTimer]);
  assign on_time     = execute_i && !write_refused && holds_i && timer_due_o;
  assign triggered   = listens[WakeTrigger] && trigger_seen_q && csrs_q.match[31] && code_matches_q;
  assign all_armed   = (csrs_q.slaves & ~armed_i) == 0 && !unheard_i;
  assign cause       = woken_q || timer_wakes || triggered || (listens[WakeIssued] && awaited_i) ||
                       (listens[WakeArmed] && all_armed);
  assign limited     = has_timeout_q && (listens[WakeTrigger] || listens[WakeArmed]);
  assign times_out   = held_i && limited && overdue_q && !cause;
  assign wakes_o     = cause || times_out;
  assign timing_o    = limited || (listens[WakeTimer] && countdown_q[31:1] != 0);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {countdown_q, hold_left_q, trigger_code_q}            <= '0;
      {trigger_seen_q, woken_q, armed_o}                    <= '0;
      {expires_q, code_matches_q, has_timeout_q, overdue_q} <= '0;
    end else begin
      trigger_code_q <= trigger_code_d;
      code_matches_q <= trigger_code_d == csrs_d.match[TriggerCodeBits-1:0];
      has_timeout_q  <= csrs_d.timeout != 0;
      hold_left_q    <= held_i ? hold_left_q - 1'b1 : csrs_d.timeout;
      overdue_q      <= held_i ? hold_left_q == 2 : csrs_d.timeout == 1;
      armed_o        <= held_i && listens[WakeTrigger] && !wakes_o;

      // The timer expires at 2, one cycle before the next instruction is due.
      expires_q <= sets_timer ? csrs_d.timer == 2 : countdown_q == 3;
      if (sets_timer) countdown_q <= csrs_d.timer;
      else if (countdown_q != 0) countdown_q <= countdown_q - 1'b1;

      if (held_i || on_time) woken_q <= 1'b0;
      else if (strobed && csr_i == 8'(CsrRsm)) woken_q <= masked[5'(WakeSoftware)];
      else if (timer_wakes) woken_q <= 1'b1;

      if (arrives || sets_code) trigger_seen_q <= 1'b1;
      else if (held_i && triggered) trigger_seen_q <= 1'b0;
    end
  end

  // Faults.

  logic [FaultBits-1:0] raised, trapped;
  logic init_fails, blocked_q;

  assign init_fails = execute_i && (clo_i || amk_i) && csr_i == 8'(CsrInit) &&
                      (masked & ~32'(engines_i)) != 0;
  assign raised     = instruction_faults_i | (timer_wakes && !held_i && !on_time ? Late : '0) |
      FaultBits'(times_out) << FaultTriggerTimeout | FaultBits'(init_fails) << FaultInitFailure;
  assign trapped    = blocked_q || trap_i ? '0 : raised & csrs_q.traps;
  assign halts_o    = |(instruction_faults_i & ~trapped) ||
                      (write && csr_i == 8'(CsrExc) && masked[5'(FaultHalt)]);
  assign unread_d   = (execute_i && reads_faults_i && !write_refused ? '0 : unread_q) | raised;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {faults_o, unread_q, fault_o, trap_due_o, blocked_q} <= '0;
    end else begin
      faults_o   <= faults_o | raised;
      unread_q   <= unread_d;
      fault_o    <= |(raised & ~Late);
      trap_due_o <= |trapped || (trap_due_o && !trap_i);
      blocked_q  <= trap_i || (blocked_q && !(strobed && csr_i == 8'(CsrEhn)));
    end
  end

endmodule
