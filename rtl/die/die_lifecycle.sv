// Obeys the supervisor's commands: it makes the die's resets, and reports its faults and progress.
//
// The epoch's first fault, or a stop, raises `aborted_o` in the next cycle. The die is then frozen
// until the supervisor's flush resets the engines and the link. A stop resets the engines at once
// but not the link, whose neighbours would take that for a fault of their own. All of these resets
// are synchronous, and only `rst_ni` is not.
`default_nettype none

module die_lifecycle import quadring_pkg::*; (
  input  wire                             clk_i,
  input  wire                             rst_ni,
  input  wire die_command_t               command_i,
  output die_report_t                     report_o,
  input  wire                             run_i,
  input  wire                             ready_i,  // the link has trained and the program runs
  input  wire                             wants_swap_i,
  output logic                            engines_rst_no,
  output logic                            flush_o,    // clears the link and the streams
  output logic                            stopped_o,  // clears what outlives a flush
  output logic                            aborted_o,
  input  wire                             link_error_i,
  input  wire [CauseBits-1:0]             link_cause_i,
  input  wire                             bad_uop_i,
  input  wire                             bad_descriptor_i,
  input  wire                             bad_address_i,
  input  wire                             lost_data_i,
  input  wire                             lost_bundle_i,
  input  wire external_status_t           external_i,
  input  wire [Queues-1:0]                has_uops_i,
  input  wire [Queues-1:0][FrameBits-1:0] head_frames_i,
  input  wire                             camera_take_i,
  output logic                            camera_hold_o
);

  logic drained, flushed_q, up_q;
  logic [EpochBits-1:0] epoch_q;
  logic [CauseBits-1:0] cause_q, cause_d;
  logic [FrameBits-1:0] issued_q, taken_q, room;
  logic [Queues-1:0] on_frame;

  assign cause_d = flush_o ? FaultCauseNone
                 : cause_q != FaultCauseNone ? cause_q
                 : !run_i ? FaultCauseStopped
                 : lost_bundle_i ? FaultCauseLostBundle
                 : lost_data_i ? FaultCauseLostData
                 : link_error_i ? link_cause_i
                 : bad_uop_i ? FaultCauseBadUop
                 : bad_descriptor_i ? FaultCauseBadDescriptor
                 : bad_address_i ? FaultCauseBadAddress
                 : external_i.bad_address ? FaultCauseExternalAddress
                 : external_i.read_error ? FaultCauseExternalRead
                 : external_i.write_error ? FaultCauseExternalWrite
                 : external_i.timed_out ? FaultCauseExternalTimeout : FaultCauseNone;

  for (genvar queue = 0; queue < Queues; queue++) begin : gen_progress
    assign on_frame[queue] = has_uops_i[queue] && head_frames_i[queue] == issued_q;
  end

  assign room          = command_i.camera_limit - taken_q;
  assign camera_hold_o = !command_i.admit || room == '0 || 32'(room) > Contexts;

  reset_stretcher u_drain (.clk_i, .rst_ni(flush_o && rst_ni), .rst_no(drained));

  // `flushed_q` waits until no trigger of the last epoch is left on the wires. By then the report
  // also counts the camera's last frame. It waits for the external port too, or a late write of
  // this epoch could land on what another die spills in the next.
  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {engines_rst_no, flushed_q, up_q, epoch_q, cause_q, issued_q, taken_q} <= '0;
      {flush_o, stopped_o, aborted_o} <= '1;
    end else begin
      engines_rst_no <= command_i.go && run_i;
      flush_o        <= !command_i.go;
      stopped_o      <= !run_i;
      aborted_o      <= !(command_i.go && run_i) || cause_d != FaultCauseNone;
      epoch_q        <= command_i.epoch;
      cause_q        <= cause_d;
      flushed_q      <= drained && !external_i.busy;
      up_q           <= ready_i && !aborted_o;
      if (camera_take_i) taken_q <= taken_q + 1'b1;
      if (flush_o) issued_q <= '0;
      else if (!aborted_o && has_uops_i != '0 && on_frame == '0) issued_q <= issued_q + 1'b1;
    end
  end

  assign report_o.running       = run_i;
  assign report_o.epoch         = epoch_q;
  assign report_o.flushed       = flushed_q;
  assign report_o.up            = up_q;
  assign report_o.cause         = cause_q;
  assign report_o.wants_swap    = wants_swap_i;
  assign report_o.unused        = has_uops_i == '0;
  assign report_o.issued_frames = issued_q;
  assign report_o.camera_frames = taken_q;

endmodule
