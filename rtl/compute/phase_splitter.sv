// Turns a band's DMA job into the strided writes of its phases, as a series of smaller jobs.
//
// With s = 2**`job_shift_i`, a phase is the pixels whose row and column leave the same remainders
// by s. The order is: plane, phase, row, pixel. Each smaller job is up to Run pixels of one row,
// and has a plane for each. A job with no shift passes straight through. The next job is taken only
// when `out_ready_i` is high, and `busy_o` says that more of this one is to come.
`default_nettype none

module phase_splitter
  import quadring_pkg::*;
(
  input  wire                      clk_i,
  input  wire                      rst_ni,
  input  wire                      job_valid_i,
  output logic                     job_ready_o,
  input  wire dma_job_t            job_i,            // a multiple of s rows and of s columns
  input  wire  [PhaseBits-1:0]     job_shift_i,
  input  wire                      job_wide_i,       // a pixel has two words
  input  wire  [RowWordsBits-1:0]  job_row_words_i,
  output logic                     out_valid_o,
  input  wire                      out_ready_i,
  output dma_job_t                 out_job_o,
  output logic                     busy_o
);

  localparam int unsigned Run = 2 ** (GroupBits - 1);

  // `base` and `planes` move on as planes are finished.
  dma_job_t job_q, piece;
  logic [PhaseBits-1:0] shift_q;
  logic [MostPhaseShift-1:0] last_phase, phase_y_q, phase_x_q;
  logic [RowBits-1:0] row_pixels_q, pixels_left_q;
  logic [AddressBits-1:0] row_words_q, row_step_q, phase_start_q, row_start_q, column_q;
  logic [AddressBits-1:0] words_left_q, next_phase_start;
  logic wide_q, take_job, take_piece, row_end, phase_end, plane_end;

  function automatic logic [AddressBits-1:0] wrapped(
      input logic [AddressBits-1:0] place, step, ring);
    logic [AddressBits:0] sum;
    sum     = {1'b0, place} + {1'b0, step};
    wrapped = AddressBits'(sum) - (sum >= {1'b0, ring} ? ring : '0);
  endfunction

  assign job_ready_o = !busy_o && out_ready_i;
  assign out_valid_o = busy_o || (job_valid_i && job_shift_i == 0);
  assign out_job_o   = busy_o ? piece : job_i;
  assign take_job    = job_valid_i && job_ready_o && job_shift_i != 0;
  assign take_piece  = busy_o && out_ready_i;

  assign last_phase = ~({MostPhaseShift{1'b1}} << shift_q);
  assign row_end    = 32'(pixels_left_q) <= Run;
  assign phase_end  = row_end && words_left_q <= row_step_q;
  assign plane_end  = phase_end && phase_x_q == last_phase && phase_y_q == last_phase;

  assign next_phase_start = plane_end ? job_q.offset :
                                        wrapped(phase_start_q, row_words_q, job_q.plane_words);

  assign piece.base        = job_q.base + row_start_q + column_q;
  assign piece.plane_words = AddressBits'(1) << wide_q << shift_q;
  assign piece.offset      = '0;
  assign piece.words       = AddressBits'(1) << wide_q;
  assign piece.burst       = AddressBits'(1) << wide_q;
  assign piece.planes      = row_end ? GroupBits'(pixels_left_q) : GroupBits'(Run);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) busy_o <= 1'b0;
    else if (take_job) busy_o <= 1'b1;
    else if (take_piece && plane_end && job_q.planes == 1) busy_o <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (take_job) begin
      job_q         <= job_i;
      shift_q       <= job_shift_i;
      wide_q        <= job_wide_i;
      row_words_q   <= AddressBits'(job_row_words_i);
      row_step_q    <= AddressBits'(job_row_words_i) << job_shift_i;
      row_pixels_q  <= RowBits'(job_row_words_i >> job_wide_i >> job_shift_i);
      pixels_left_q <= RowBits'(job_row_words_i >> job_wide_i >> job_shift_i);
      words_left_q  <= job_i.words;
      phase_start_q <= job_i.offset;
      row_start_q   <= job_i.offset;
      {phase_y_q, phase_x_q, column_q} <= '0;
    end else if (take_piece && !row_end) begin
      pixels_left_q <= pixels_left_q - RowBits'(Run);
      column_q      <= column_q + (piece.plane_words << $clog2(Run));
    end else if (take_piece) begin
      pixels_left_q <= row_pixels_q;
      words_left_q  <= phase_end ? job_q.words : words_left_q - row_step_q;
      if (!phase_end) begin
        row_start_q <= wrapped(row_start_q, row_step_q, job_q.plane_words);
        column_q    <= AddressBits'(phase_x_q) << wide_q;
      end else if (phase_x_q != last_phase) begin
        phase_x_q   <= phase_x_q + 1'b1;
        row_start_q <= phase_start_q;
        column_q    <= (AddressBits'(phase_x_q) + 1'b1) << wide_q;
      end else begin
        phase_y_q     <= plane_end ? '0 : phase_y_q + 1'b1;
        phase_start_q <= next_phase_start;
        row_start_q   <= next_phase_start;
        {phase_x_q, column_q} <= '0;
      end
      if (plane_end) begin
        job_q.base   <= job_q.base + job_q.plane_words;
        job_q.planes <= job_q.planes - 1'b1;
      end
    end
  end

  wire unused_fields = ^{job_q};

endmodule
