// Asserts the rules of AXI4-Lite: each channel is a proper stream, a response starts only in a
// cycle after its request's handshakes, and none is EXOKAY.
//
// It only watches. Reset forgets the accesses in flight. `excused_i` goes to the five channels.
`default_nettype none

module axi_lite_checker #(
  parameter              Name         = "axil_",  // for the messages, before a channel's name
  parameter int unsigned AddressWidth = 32,       // bits in an address
  parameter int unsigned DataWidth    = 32        // bits in a word; a multiple of 8
) (
  input wire                    clk_i,
  input wire                    rst_ni,
  input wire                    excused_i,
  input wire                    awvalid_i, awready_i,
  input wire [AddressWidth-1:0] awaddr_i,
  input wire                    wvalid_i, wready_i,
  input wire [DataWidth-1:0]    wdata_i,
  input wire [DataWidth/8-1:0]  wstrb_i,
  input wire                    bvalid_i, bready_i,
  input wire [1:0]              bresp_i,
  input wire                    arvalid_i, arready_i,
  input wire [AddressWidth-1:0] araddr_i,
  input wire                    rvalid_i, rready_i,
  input wire [DataWidth-1:0]    rdata_i,
  input wire [1:0]              rresp_i
);

  localparam logic [1:0] ExclusiveOkay = 2'b01;

  valid_ready_checker #(.Name({Name, "aw"}), .Width(AddressWidth)) u_aw (
    .clk_i, .rst_ni, .excused_i, .valid_i(awvalid_i), .ready_i(awready_i),
    .payload_i(awaddr_i)
  );

  // A byte that is not strobed may be unknown.
  wire [DataWidth-1:0] wdata;

  for (genvar lane = 0; lane < DataWidth / 8; lane++) begin : gen_lane
    wire [7:0] value = wdata_i[8*lane+:8];
    assign wdata[8*lane+:8] = wstrb_i[lane] === 1'b0 && ^value === 1'bx ? '0 : value;
  end

  valid_ready_checker #(.Name({Name, "w"}), .Width(DataWidth + DataWidth / 8)) u_w (
    .clk_i, .rst_ni, .excused_i, .valid_i(wvalid_i), .ready_i(wready_i),
    .payload_i({wdata, wstrb_i})
  );

  valid_ready_checker #(.Name({Name, "b"}), .Width(2)) u_b (
    .clk_i, .rst_ni, .excused_i, .valid_i(bvalid_i), .ready_i(bready_i),
    .payload_i(bresp_i)
  );

  valid_ready_checker #(.Name({Name, "ar"}), .Width(AddressWidth)) u_ar (
    .clk_i, .rst_ni, .excused_i, .valid_i(arvalid_i), .ready_i(arready_i),
    .payload_i(araddr_i)
  );

  valid_ready_checker #(.Name({Name, "r"}), .Width(DataWidth + 2)) u_r (
    .clk_i, .rst_ni, .excused_i, .valid_i(rvalid_i), .ready_i(rready_i),
    .payload_i({rdata_i, rresp_i})
  );

  // Handshakes that have had no response yet, and the same with those of this cycle.
  int         open_aw_q, open_w_q, open_ar_q;
  wire [31:0] open_aw = open_aw_q + int'(awvalid_i && awready_i);
  wire [31:0] open_w  = open_w_q + int'(wvalid_i && wready_i);
  wire [31:0] open_ar = open_ar_q + int'(arvalid_i && arready_i);

  // Some well-known designs break the rule by just this much, so a bench can tell it apart.
  function automatic string how_early(input logic is_accepted_now);
    if (is_accepted_now) return ", in the same cycle";
    return "";
  endfunction

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      open_aw_q <= 0;
      open_w_q  <= 0;
      open_ar_q <= 0;
    end else begin
      open_aw_q <= open_aw - int'(bvalid_i && bready_i);
      open_w_q  <= open_w - int'(bvalid_i && bready_i);
      open_ar_q <= open_ar - int'(rvalid_i && rready_i);
      if (bvalid_i) begin
        assert (open_aw_q > 0 && open_w_q > 0)
        else $error("%0sbvalid is high before its request was accepted%0s", Name,
                    how_early(open_aw > 0 && open_w > 0));
        assert (bresp_i !== ExclusiveOkay) else $error("%0sbresp is EXOKAY", Name);
      end
      if (rvalid_i) begin
        assert (open_ar_q > 0)
        else $error("%0srvalid is high before its request was accepted%0s", Name,
                    how_early(open_ar > 0));
        assert (rresp_i !== ExclusiveOkay) else $error("%0srresp is EXOKAY", Name);
      end
    end
  end

endmodule
