// Cuts the tensor stream into frames, and lets each through only once it has a context.
//
// A frame asks for its context when its first beat is offered. From an abort on, its beats are
// taken and thrown away, so the host's stream never loses its place. A frame that passed whole
// yields a `loaded` event. The data goes round this module. `restart_i` and reset forget the frame.
//
// With `checks_last_i`, the host's frame ends at `in_last_i`, and the dies still get one of the
// right length: a short frame is padded, and a long one is cut. Its event then says which it was.
`default_nettype none

module frame_input_gate import quadring_pkg::*; (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  input  wire [31:0]           frame_words_i,  // 0 admits nothing
  input  wire                  checks_last_i,
  input  wire                  restart_i,
  input  wire                  abort_i,
  output logic                 admit_valid_o,
  input  wire                  admit_ready_i,
  input  wire [FrameBits-1:0]  admit_frame_i,
  input  wire                  in_valid_i,
  output logic                 in_ready_o,
  input  wire                  in_last_i,
  output logic                 out_valid_o,
  input  wire                  out_ready_i,
  output logic                 padding_o,  // the beat on offer is not the host's
  output logic                 loaded_valid_o,
  input  wire                  loaded_ready_i,
  output logic [FrameBits-1:0] loaded_frame_o,
  output logic                 loaded_short_o,
  output logic                 loaded_long_o
);

  typedef enum logic [2:0] {Idle, Pass, Pad, Cut, Discard, Loaded} state_e;

  state_e state_q;
  logic [31:0] words_left_q;
  logic admit, beat, counts, fills, ends;

  assign admit_valid_o  = state_q == Idle && in_valid_i && frame_words_i != '0 && !restart_i;
  assign admit          = admit_valid_o && admit_ready_i;
  assign padding_o      = state_q == Pad;
  assign out_valid_o    = padding_o || (state_q == Pass && in_valid_i);
  assign in_ready_o     = state_q == Discard || state_q == Cut || (state_q == Pass && out_ready_i);
  assign beat           = in_valid_i && in_ready_o;
  assign counts         = beat || (padding_o && out_ready_i);
  assign loaded_valid_o = state_q == Loaded;

  // The dies' frame fills, and the host's ends.
  assign fills = counts && words_left_q == 1;
  assign ends  = checks_last_i ? beat && in_last_i : fills;

  always_ff @(posedge clk_i) begin
    if (admit) begin
      words_left_q   <= frame_words_i;
      loaded_frame_o <= admit_frame_i;
    end else if (counts) begin
      words_left_q <= words_left_q - 1'b1;
    end
    if (!loaded_valid_o) {loaded_short_o, loaded_long_o} <= {padding_o, state_q == Cut};
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else begin
      case (state_q)
        Idle: if (admit) state_q <= Pass;
        Pass: begin
          if (restart_i) state_q <= Idle;
          else if (fills && ends) state_q <= Loaded;
          else if (fills) state_q <= Cut;
          else if (ends) state_q <= Pad;
          else if (abort_i) state_q <= Discard;
        end
        Pad: begin
          if (restart_i || abort_i) state_q <= Idle;
          else if (fills) state_q <= Loaded;
        end
        Cut: begin
          if (restart_i) state_q <= Idle;
          else if (ends) state_q <= Loaded;
        end
        Discard: if (restart_i || ends) state_q <= Idle;
        default: if (loaded_ready_i) state_q <= Idle;
      endcase
    end
  end

endmodule
