// A CRC register that takes `Bytes` bytes a cycle, lowest byte first.
//
// A CRC is linear, so each next bit is the parity of the data and the present value under two
// constant masks. `crc_o` includes a word in the cycle after `valid_i`. Reset and `clear_i` start a
// new message; a word that comes with `clear_i` is its first.
`default_nettype none

module d2d_crc_register #(
  parameter  int unsigned      Width      = 8,      // bits in the CRC
  parameter  logic [Width-1:0] Polynomial = 8'h07,  // in normal form, without the top term
  parameter  logic [Width-1:0] Initial    = '0,     // the value before the first byte
  parameter  bit               Reflected  = 1'b0,   // bytes and the result are lowest bit first
  parameter  int unsigned      Bytes      = 1,      // bytes in a word
  localparam int unsigned      DataBits   = 8 * Bytes
) (
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 clear_i,
  input  wire                 valid_i,
  input  wire  [DataBits-1:0] data_i,
  output logic [Width-1:0]    crc_o
);

  // Runs the bit-serial register backwards from one result bit, to find which bits of
  // {start, data} it depends on. Only elaboration calls it.
  function automatic logic [Width+DataBits-1:0] mask_of(int unsigned result_bit);
    logic [Width+DataBits-1:0] mask;
    logic [Width-1:0] taps;
    taps = Width'(1) << (Reflected ? Width - 1 - result_bit : result_bit);
    mask = '0;
    for (int step = DataBits - 1; step >= 0; step--) begin
      taps = {^(taps & Polynomial), taps[Width-1:1]};
      mask[Reflected ? step : step ^ 7] = taps[Width-1];
    end
    for (int i = 0; i < Width; i++) mask[DataBits+i] = taps[Reflected ? Width - 1 - i : i];
    return mask;
  endfunction

  wire [DataBits-1:0] data_masks [Width];
  wire [Width-1:0]    start_masks[Width];

  for (genvar i = 0; i < Width; i++) begin : gen_masks
    localparam logic [Width+DataBits-1:0] Mask = mask_of(i);
    assign data_masks[i]  = Mask[DataBits-1:0];
    assign start_masks[i] = Mask[DataBits+:Width];
  end

  logic [Width-1:0] start;
  assign start = clear_i ? Initial : crc_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      crc_o <= Initial;
    end else if (valid_i) begin
      for (int i = 0; i < Width; i++) begin
        crc_o[i] <= (^(data_i & data_masks[i])) ^ (^(start & start_masks[i]));
      end
    end else begin
      crc_o <= start;
    end
  end

endmodule
