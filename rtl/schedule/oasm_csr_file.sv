// The sequencer's CSRs, and what they do: the timer, wake-ups, traps, pins, engines and triggers.
//
// `refuses_o`, `jumps_o` and `read_data_o` follow the instruction in the same cycle; state changes
// only with `execute_i`. Every wake-up but the timer's and the program's own is a level or is kept
// until a hold takes it, so a write to RSM cannot lose it.
`default_nettype none

module oasm_csr_file
  import quadring_pkg::*;
(
  input  wire                       clk_i,
  input  wire                       rst_ni,
  // The instruction.
  input  wire  [31:0]               address_i,
  input  wire                       execute_i,
  input  wire                       read_i,
  input  wire  [7:0]                read_csr_i,
  output logic [31:0]               read_data_o,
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
  output logic [31:0]               window_o,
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
  output logic                      on_time_o,  // the timer ends this instruction's hold at once
  output logic                      wakes_o,
  output logic                      timing_o,
  // The die: see `oasm_sequencer`.
  output logic                      add_valid_o,
  output logic [1:0]                add_index_o,
  output logic [15:0]               add_amount_o,
  input  wire                       awaited_i,
  input  wire  [Queues-1:0]         engines_i,
  output logic [Queues-1:0]         enable_o,
  output logic [Queues*GapBits-1:0] gaps_o,
  output logic [31:0]               ttl_o,
  output trigger_t                  trigger_o,
  input  wire trigger_t             trigger_i,
  output logic                      armed_o,
  input  wire  [MaxDies-1:0]        armed_i
);

  localparam logic [FaultBits-1:0] Late = FaultBits'(1) << FaultLateHold;

  logic [31:0] link_q, timer_q, levels_q, inputs_q, inverted_q, match_q, code_q, timeout_q;
  logic [4:1] listens_q;
  logic [FaultBits-1:0] traps_q, unread_q;
  logic [MaxDies-1:0] slaves_q;
  logic [$clog2(Queues)-1:0] gap_member_q;
  logic dio_member_q, scp_member_q;

  // What each CSR last had written, for the destination (0) and for the operand (1).
  logic [1:0][31:0] stored;
  logic [1:0] exists;

  for (genvar side = 0; side < 2; side++) begin : gen_side
    logic [31:0] data;
    logic found;

    always_comb begin
      found = 1'b1;
      case (side == 0 ? csr_i : read_csr_i)
        8'(CsrPtr):     data = address_i;
        8'(CsrLnk):     data = link_q;
        8'(CsrRsm):     data = 32'({listens_q, 1'b0});
        8'(CsrExc):     data = 32'(side == 0 ? traps_q : unread_q);
        8'(CsrEhn):     data = trap_target_o;
        8'(CsrStk):     data = window_o;
        8'(CsrScp):     data = scp_member_q ? code_q : match_q;
        8'(CsrTim):     data = timer_q;
        8'(CsrTtl):     data = levels_q;
        8'(CsrDio):     data = dio_member_q ? inverted_q : inputs_q;
        8'(CsrEnable):  data = 32'(enable_o);
        8'(CsrGap):     data = 32'(gaps_o[GapBits*gap_member_q+:GapBits]);
        8'(CsrTrig):    data = 32'(trigger_o.code);
        8'(CsrSlaves):  data = 32'(slaves_q);
        8'(CsrTimeout): data = timeout_q;
        default:        {found, data} = '0;
      endcase
    end
    assign stored[side] = data;
    assign exists[side] = found;
  end

  // A numeric CSR is loaded if the mask ends in binary 10, and added to if it ends in 11. TIM is
  // always loaded, because RTMQ's own tools also treat it as a flag CSR.
  logic writes, is_count, numeric, adds, strobe, write, member_exists;
  logic [31:0] written;

  assign writes   = chi_i || clo_i || amk_i;
  assign is_count = csr_i[7:2] == 6'(CsrLoad >> 2);
  assign numeric  = amk_i && (csr_i == 8'(CsrPtr) || csr_i == 8'(CsrStk) || csr_i == 8'(CsrTim));
  assign adds     = amk_i && &mask_i[1:0] && csr_i != 8'(CsrTim);
  assign strobe   = numeric ? mask_i[1] : (clo_i || amk_i) && mask_i != 0;
  assign written  = !numeric ? stored[0] & ~mask_i | value_i & mask_i :
                    !strobe  ? stored[0] : adds ? stored[0] + value_i : value_i;
  assign write    = execute_i && writes;

  assign member_exists = csr_i == 8'(CsrGap) ? value_i < Queues :
                         csr_i == 8'(CsrDio) ? value_i >> 1 == 32'(MemberDir) >> 1 :
                         csr_i == 8'(CsrScp) && value_i >> 1 == 32'(MemberCdm) >> 1;
  assign jumps_o       = csr_i == 8'(CsrPtr) && strobe;
  assign refuses_o     = (read_i && !exists[1]) || (sfs_i && !member_exists) || (writes && (
      is_count ? !adds : csr_i == 8'(CsrPtr) ? chi_i || (strobe && !pauses_i) :
      csr_i == 8'(CsrLnk) || (!exists[0] && csr_i != 8'(CsrInit))));

  assign read_data_o   = stored[1];
  assign jump_target_o = written;
  assign add_valid_o   = write && is_count;
  assign add_index_o   = csr_i[1:0];
  assign add_amount_o  = value_i[15:0];

  // The pins have flip-flops of their own, so that they never glitch.
  logic [31:0] levels_d, inputs_d, inverted_d;
  logic writes_dio;

  assign writes_dio = write && csr_i == 8'(CsrDio);
  assign levels_d   = write && csr_i == 8'(CsrTtl) ? written : levels_q;
  assign inputs_d   = writes_dio && !dio_member_q ? written : inputs_q;
  assign inverted_d = writes_dio && dio_member_q ? written : inverted_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {link_q, timer_q, levels_q, inputs_q, inverted_q, match_q, code_q, timeout_q} <= '0;
      {listens_q, traps_q, slaves_q, gap_member_q, dio_member_q, scp_member_q}      <= '0;
      {trap_target_o, window_o, enable_o, gaps_o, ttl_o, trigger_o}                 <= '0;
    end else if (trap_i) begin
      link_q <= address_i;
    end else if (execute_i && sfs_i) begin
      if (csr_i == 8'(CsrDio)) dio_member_q <= value_i[0];
      if (csr_i == 8'(CsrScp)) scp_member_q <= value_i[0];
      if (csr_i == 8'(CsrGap)) gap_member_q <= value_i[$clog2(Queues)-1:0];
    end else if (write) begin
      {levels_q, inputs_q, inverted_q} <= {levels_d, inputs_d, inverted_d};
      ttl_o <= (levels_d ^ inverted_d) & ~inputs_d;
      case (csr_i)
        8'(CsrPtr):     if (strobe) link_q <= address_i + 1'b1;
        8'(CsrRsm):     listens_q <= written[4:1];
        8'(CsrExc):     traps_q <= {written[FaultBits-1:1], 1'b0};
        8'(CsrEhn):     trap_target_o <= written;
        8'(CsrStk):     window_o <= written;
        8'(CsrScp):     if (scp_member_q) code_q <= written; else match_q <= written;
        8'(CsrTim):     timer_q <= written;
        8'(CsrInit):    enable_o <= enable_o | written[Queues-1:0] & engines_i;
        8'(CsrEnable):  enable_o <= written[Queues-1:0];
        8'(CsrGap):     gaps_o[GapBits*gap_member_q+:GapBits] <= written[GapBits-1:0];
        8'(CsrTrig):    trigger_o <= {trigger_o.toggle ^ strobe, written[TriggerCodeBits-1:0]};
        8'(CsrSlaves):  slaves_q <= written[MaxDies-1:0];
        8'(CsrTimeout): timeout_q <= written;
        default: ;
      endcase
    end
  end

  // Wake-ups. The code is taken a cycle after its toggle, when all of its bits have settled.

  trigger_t trigger;
  logic [MaxDies-1:0] armed;
  logic [TriggerCodeBits-1:0] trigger_code_q;
  logic [31:0] countdown_q, held_cycles_q;
  logic [1:0] toggles_q;
  logic trigger_seen_q, woken_q;
  logic strobed, expires, timer_wakes, triggered, cause, limited, times_out;

  cdc_synchronizer #(.Width($bits(trigger_t))) trigger_wire (
    .clk_i, .rst_ni, .async_i(trigger_i), .sync_o(trigger)
  );
  cdc_synchronizer #(.Width(MaxDies)) armed_wires (
    .clk_i, .rst_ni, .async_i(armed_i), .sync_o(armed)
  );

  assign strobed     = write && strobe;
  // Seen one cycle before the next instruction is due.
  assign expires     = countdown_q == 2 && !stopped_i;
  assign timer_wakes = expires && listens_q[WakeTimer];
  assign on_time_o   = execute_i && holds_i && expires &&
                       (csr_i == 8'(CsrRsm) ? written[5'(WakeTimer)] : listens_q[WakeTimer]);
  assign triggered   = listens_q[WakeTrigger] && trigger_seen_q && match_q[31] &&
                       trigger_code_q == match_q[TriggerCodeBits-1:0];
  assign cause       = woken_q || timer_wakes || triggered ||
                       (listens_q[WakeIssued] && awaited_i) ||
                       (listens_q[WakeArmed] && (slaves_q & ~armed) == 0);
  assign limited     = timeout_q != 0 && (listens_q[WakeTrigger] || listens_q[WakeArmed]);
  assign times_out   = held_i && limited && held_cycles_q == timeout_q && !cause;
  assign wakes_o     = cause || times_out;
  assign timing_o    = limited || (listens_q[WakeTimer] && countdown_q >= 2);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {countdown_q, held_cycles_q, toggles_q, trigger_code_q} <= '0;
      {trigger_seen_q, woken_q, armed_o}                      <= '0;
    end else begin
      toggles_q     <= {toggles_q[0], trigger.toggle};
      held_cycles_q <= held_i ? held_cycles_q + 1'b1 : 32'd1;
      armed_o       <= held_i && listens_q[WakeTrigger] && !wakes_o;

      if (strobed && csr_i == 8'(CsrTim)) countdown_q <= written;
      else if (countdown_q != 0) countdown_q <= countdown_q - 1'b1;

      if (held_i || on_time_o) woken_q <= 1'b0;
      else if (strobed && csr_i == 8'(CsrRsm)) woken_q <= written[5'(WakeSoftware)];
      else if (timer_wakes) woken_q <= 1'b1;

      if (^toggles_q) begin
        {trigger_seen_q, trigger_code_q} <= {1'b1, trigger.code};
      end else if (strobed && csr_i == 8'(CsrScp) && scp_member_q) begin
        {trigger_seen_q, trigger_code_q} <= {1'b1, written[TriggerCodeBits-1:0]};
      end else if (held_i && triggered) begin
        trigger_seen_q <= 1'b0;
      end
    end
  end

  // Faults.

  logic [FaultBits-1:0] raised, trapped;
  logic init_fails, blocked_q;

  assign init_fails = strobed && csr_i == 8'(CsrInit) && (written & ~32'(engines_i)) != 0;
  assign raised     = instruction_faults_i | (timer_wakes && !held_i && !on_time_o ? Late : '0) |
      FaultBits'(times_out) << FaultTriggerTimeout | FaultBits'(init_fails) << FaultInitFailure;
  assign trapped    = blocked_q || trap_i ? '0 : raised & traps_q;
  assign halts_o    = |(instruction_faults_i & ~trapped) ||
                      (strobed && csr_i == 8'(CsrExc) && written[5'(FaultHalt)]);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {faults_o, unread_q, fault_o, trap_due_o, blocked_q} <= '0;
    end else begin
      faults_o   <= faults_o | raised;
      unread_q   <= (execute_i && read_i && read_csr_i == 8'(CsrExc) ? '0 : unread_q) | raised;
      fault_o    <= |(raised & ~Late);
      trap_due_o <= |trapped || (trap_due_o && !trap_i);
      blocked_q  <= trap_i || (blocked_q && !(strobed && csr_i == 8'(CsrEhn)));
    end
  end

endmodule
