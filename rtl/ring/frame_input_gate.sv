// Cuts the tensor stream into frames, and lets each through only once it has a context.
//
// A frame asks for its context when its first beat is offered. From an abort on, its beats are
// taken and thrown away, so the host's stream never loses its place. A frame that passed whole
// yields a `loaded` event. The data goes round this module. `restart_i` and reset forget the frame.
`default_nettype none

module frame_input_gate import quadring_pkg::*; (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  input  wire [31:0]           frame_words_i,  // 0 admits nothing
  input  wire                  restart_i,
  input  wire                  abort_i,
  output logic                 admit_valid_o,
  input  wire                  admit_ready_i,
  input  wire [FrameBits-1:0]  admit_frame_i,
  input  wire                  in_valid_i,
  output logic                 in_ready_o,
  output logic                 out_valid_o,
  input  wire                  out_ready_i,
  output logic                 loaded_valid_o,
  input  wire                  loaded_ready_i,
  output logic [FrameBits-1:0] loaded_frame_o
);

  typedef enum logic [1:0] {Idle, Pass, Discard, Loaded} state_e;

  state_e state_q;
  logic [31:0] words_left_q;
  logic admit, beat, last_beat;

  assign admit_valid_o  = state_q == Idle && in_valid_i && frame_words_i != '0 && !restart_i;
  assign admit          = admit_valid_o && admit_ready_i;
  assign out_valid_o    = state_q == Pass && in_valid_i;
  assign in_ready_o     = state_q == Discard || (state_q == Pass && out_ready_i);
  assign beat           = in_valid_i && in_ready_o;
  assign last_beat      = beat && words_left_q == 1;
  assign loaded_valid_o = state_q == Loaded;

  always_ff @(posedge clk_i) begin
    if (admit) begin
      words_left_q   <= frame_words_i;
      loaded_frame_o <= admit_frame_i;
    end else if (beat) begin
      words_left_q <= words_left_q - 1'b1;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else begin
      case (state_q)
        Idle: if (admit) state_q <= Pass;
        Pass: begin
          if (restart_i) state_q <= Idle;
          else if (last_beat) state_q <= Loaded;
          else if (abort_i) state_q <= Discard;
        end
        Discard: if (restart_i || last_beat) state_q <= Idle;
        default: if (loaded_ready_i) state_q <= Idle;
      endcase
    end
  end

endmodule
