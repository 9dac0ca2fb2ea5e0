// A die's pins as two words, which is how they pass between the ring's model and the die's.
package die_pins_pkg;
  import quadring_pkg::*;

  typedef struct packed {
    logic                           rst_n;
    logic [DieBits-1:0]             die_id;
    logic                           dvp_pclk, dvp_vsync, dvp_href;
    logic [7:0]                     dvp_data;
    logic [TriggerWires-1:0]        triggers;
    logic [MaxDies*AnswerWires-1:0] answers;
    d2d_return_t                    next_return;
    d2d_forward_t                   previous_forward;
    hub_to_die_t                    from_hub;
    axi_response_t                  axi;
  } die_inputs_t;

  typedef struct packed {
    logic [31:0]             ttl;
    engine_trace_t           trace;
    logic [TriggerWires-1:0] triggers;
    logic [AnswerWires-1:0]  answer;
    d2d_return_t             previous_return;
    d2d_forward_t            next_forward;
    die_to_hub_t             to_hub;
    external_trace_t         external_trace;
    axi_request_t            axi;
  } die_outputs_t;

endpackage
