// Generated from quadring.spec by `python -m quadring.spec`. Do not edit.
// docs/encodings.md explains every constant and field.
/* verilator lint_off UNUSEDPARAM */
package quadring_pkg;

  localparam int unsigned DefaultDies = 4;
  localparam int unsigned DefaultBankDepth = 11264;
  localparam int unsigned DefaultUopDepth = 2048;
  localparam int unsigned DefaultDescriptors = 512;
  localparam int unsigned DefaultOasmWords = 4096;
  localparam int unsigned DefaultSyncCounters = 256;
  localparam int unsigned DefaultExternalMemory = 0;

  // Sizes
  localparam int unsigned Lanes = 16;
  localparam int unsigned WordBits = 128;
  localparam int unsigned Banks = 16;
  localparam int unsigned MaxDies = 4;
  localparam int unsigned MaxSegments = 8;
  localparam int unsigned BlockPixels = 64;
  localparam int unsigned Accumulators = 256;
  localparam int unsigned TileRows = 3;
  localparam int unsigned TileColumns = 5;
  localparam int unsigned LineWords = 512;
  localparam int unsigned FoldPairs = 1024;
  localparam int unsigned PatchLanes = 3;
  localparam int unsigned FoldEntries = 768;
  localparam int unsigned TableSegments = 256;
  localparam int unsigned LayerTags = 256;
  localparam int unsigned SramReadLatency = 4;
  localparam int unsigned AddressBits = 18;
  localparam int unsigned RowBits = 12;
  localparam int unsigned RowWordsBits = 13;
  localparam int unsigned GroupBits = 9;
  localparam int unsigned FrameBits = 4;
  localparam int unsigned DescriptorBits = 9;
  localparam int unsigned CounterBits = 8;
  localparam int unsigned DieBits = 2;
  localparam int unsigned UopAddressBits = 12;
  localparam int unsigned ExternalAddressBits = 28;

  // Memory

  typedef struct packed {
    logic [1:0] owner;
    logic signed [7:0] zero_point;
    logic [3:0] upsample;
    logic wide;
    logic [8:0] groups;
    logic [12:0] row_words;
    logic [11:0] height;
  } tensor_shape_t;

  typedef struct packed {
    tensor_shape_t shape;
    logic [11:0] frame_step;
    logic [11:0] ring_rows;
    logic [17:0] base;
    logic valid;
  } descriptor_t;

  typedef struct packed {
    logic [15:0] ring;
    descriptor_t descriptor;
  } descriptor_entry_t;

  typedef struct packed {
    logic [8:0] group;
    logic [11:0] row;
    logic [3:0] frame;
    logic [8:0] descriptor;
  } lookup_t;

  typedef struct packed {
    tensor_shape_t shape;
    logic [17:0] offset;
    logic [17:0] plane_words;
    logic [17:0] base;
    logic valid;
  } cursor_t;

  typedef struct packed {
    logic [8:0] planes;
    logic [17:0] burst;
    logic [17:0] words;
    logic [17:0] offset;
    logic [17:0] plane_words;
    logic [17:0] base;
  } dma_job_t;

  // UOPs
  localparam int unsigned Queues = 8;
  localparam int unsigned CoreQueues = 6;
  localparam int unsigned ConvTileWords = 16;
  localparam int unsigned TapTileWords = 2;
  localparam int unsigned WindowTileWords = 10;

  localparam logic [3:0] OpcodeJoin = 4'd0;
  localparam logic [3:0] OpcodeConv = 4'd1;
  localparam logic [3:0] OpcodeDepthwise = 4'd2;
  localparam logic [3:0] OpcodeDepthwiseWindow = 4'd3;
  localparam logic [3:0] OpcodeMax = 4'd4;
  localparam logic [3:0] OpcodeSum = 4'd5;
  localparam logic [3:0] OpcodeMean = 4'd6;
  localparam logic [3:0] OpcodeProduct = 4'd7;
  localparam logic [3:0] OpcodeInput = 4'd8;
  localparam logic [3:0] OpcodeOutput = 4'd9;
  localparam logic [3:0] OpcodeSend = 4'd10;
  localparam logic [3:0] OpcodeGrant = 4'd11;
  localparam logic [3:0] OpcodeAttention = 4'd12;
  localparam logic [3:0] OpcodeCollect = 4'd13;
  localparam logic [3:0] OpcodeMerge = 4'd14;
  localparam logic [3:0] OpcodeExternal = 4'd15;

  localparam logic [2:0] QueueCompute = 3'd0;
  localparam logic [2:0] QueueInput = 3'd1;
  localparam logic [2:0] QueueOutput = 3'd2;
  localparam logic [2:0] QueueSend = 3'd3;
  localparam logic [2:0] QueueGrant = 3'd4;
  localparam logic [2:0] QueueTail = 3'd5;
  localparam logic [2:0] QueueFetch = 3'd6;
  localparam logic [2:0] QueueSpill = 3'd7;

  typedef struct packed {
    logic [3:0] frame;
    logic [11:0] step;
  } stamp_t;

  typedef struct packed {
    stamp_t stamp;
    logic [7:0] counter;
  } sync_update_t;

  typedef struct packed {
    logic [2:0] frames_back;
    logic [11:0] step;
    logic [7:0] counter;
    logic enable;
  } sync_wait_t;

  typedef struct packed {
    logic [11:0] step;
    logic [7:0] counter;
    logic enable;
  } sync_signal_t;

  typedef struct packed {
    logic [158:0] body;
    logic [11:0] rows;
    logic [11:0] row;
    sync_signal_t signal;
    sync_wait_t wait1;
    sync_wait_t wait0;
    logic [3:0] opcode;
  } uop_t;

  typedef struct packed {
    logic [5:0] pad_left;
    logic [5:0] pad_top;
    logic [4:0] dilation_w;
    logic [4:0] dilation_h;
    logic [4:0] stride_w;
    logic [4:0] stride_h;
    logic [7:0] kernel_w;
    logic [7:0] kernel_h;
  } window_t;

  typedef struct packed {
    logic residual_top;
    logic destination_top;
    logic source_top;
    logic [7:0] tag;
    logic [17:0] table_address;
    logic use_table;
    logic [17:0] parameters;
    logic [15:0] tiles;
    logic [17:0] weights;
    window_t window;
    logic [7:0] residual;
    logic add_residual;
    logic [7:0] destination;
    logic [3:0] segments;
    logic [7:0] source;
  } compute_body_t;

  typedef struct packed {
    logic patches;
    logic is_packed;
    logic remote_descriptor_top;
    logic descriptor_top;
    sync_signal_t remote_signal;
    logic [7:0] remote_descriptor;
    logic [3:0] dies;
    logic last;
    logic fold;
    logic [7:0] descriptor;
  } transfer_body_t;

  typedef struct packed {
    logic [15:0] ring;
    logic [23:0] stride;
    logic [27:0] address;
    logic [8:0] planes;
    logic [17:0] words;
    logic [17:0] offset;
    logic [17:0] plane_words;
    logic [17:0] base;
  } external_body_t;

  typedef struct packed {
    logic [12:0] count;
    logic [11:0] first;
  } queue_range_t;

  typedef struct packed {
    sync_signal_t signal;
    logic [17:0] words;
    logic [8:0] groups;
    logic [11:0] row;
    logic [3:0] frame;
    logic [8:0] descriptor;
    logic [3:0] dies;
  } d2d_message_t;

  // Compute
  localparam int unsigned MeanFractionBits = 22;
  localparam int unsigned PhaseBits = 3;
  localparam int unsigned MostPhaseShift = 4;
  localparam int unsigned TableWords = 64;

  typedef struct packed {
    logic multiplier_top;
    logic signed [7:0] zero_point;
    logic [5:0] post_shift;
    logic [23:0] residual_multiplier;
    logic [23:0] post_multiplier;
    logic [5:0] shift;
    logic [23:0] multiplier;
    logic signed [31:0] bias;
  } channel_parameters_t;

  typedef struct packed {
    logic signed [15:0] high;
    logic signed [15:0] low;
    logic signed [15:0] pre_high;
    logic signed [15:0] pre_low;
    logic signed [23:0] pre_offset;
  } layer_parameters_t;

  typedef struct packed {
    logic signed [15:0] right;
    logic signed [15:0] left;
  } table_entry_t;

  typedef struct packed {
    logic signed [7:0] zero_point;
    logic [3:0] upsample;
    logic [8:0] groups;
    logic [12:0] row_words;
    logic [11:0] row;
    logic [17:0] offset;
    logic [17:0] plane_words;
    logic [17:0] base;
  } segment_t;

  typedef struct packed {
    logic twice;
    logic [2:0] phase_shift;
    logic holds_factor;
    logic [11:0] block_rows;
    logic nine_taps;
    logic [11:0] input_width;
    logic [11:0] input_height;
    logic [3:0] segments;
    logic [8:0] groups;
    logic [11:0] width;
    logic [11:0] rows;
    logic signed [13:0] top;
    window_t window;
    logic [3:0] opcode;
  } read_job_t;

  typedef struct packed {
    logic paired;
    logic narrow;
    logic [2:0] columns;
    logic [1:0] rows;
    logic partial;
    logic start;
  } line_tag_t;

  typedef struct packed {
    logic job_end;
    line_tag_t line;
    logic last_tile;
    logic first_tile;
    logic tile_start;
    logic signed [7:0] zero_point;
    logic has_upper;
    logic padding;
    logic [3:0] opcode;
  } beat_tag_t;

  typedef struct packed {
    logic [8:0] groups;
    logic [17:0] blocks;
    logic [15:0] tiles;
    logic [3:0] tile_pairs;
    logic [17:0] address;
    logic streamed;
  } weight_job_t;

  typedef struct packed {
    logic [17:0] table_address;
    logic use_table;
    logic [8:0] groups;
    logic [17:0] parameters;
  } parameter_job_t;

  typedef struct packed {
    logic [12:0] row_words;
    logic [2:0] phase_shift;
    logic wide;
    logic signed [7:0] residual_zero_point;
    logic add_residual;
    logic use_table;
    logic [8:0] groups;
    logic [17:0] pixels;
  } output_job_t;

  // Normalisation
  localparam int unsigned NormSegments = 15;
  localparam int unsigned MaxNormPixels = 512;
  localparam int unsigned NormFractionBits = 20;
  localparam int unsigned NormShareBits = 24;
  localparam int unsigned NormValueBits = 16;
  localparam int unsigned NormSumBits = 29;
  localparam int unsigned NormSquaresBits = 43;
  localparam int unsigned NormRootBits = 16;
  localparam int unsigned NormPieceBits = 7;

  typedef struct packed {
    logic [4:0] epsilon_shift;
    logic [14:0] epsilon;
    logic [23:0] share;
    logic [3:0] last_lanes;
  } norm_t;

  typedef struct packed {
    logic [8:0] groups;
    logic [9:0] pixels;
    norm_t norm;
  } norm_job_t;

  typedef struct packed {
    logic [42:0] squares;
    logic signed [28:0] sum;
  } norm_tally_t;

  typedef struct packed {
    logic [4:0] shift;
    logic [16:0] factor;
    logic signed [15:0] mean;
  } norm_scaling_t;

  // Attention and the tail
  localparam int unsigned MaxQueries = 256;
  localparam int unsigned TokenBits = 12;
  localparam int unsigned ReciprocalBits = 32;
  localparam int unsigned WeightedMeanFractionBits = 16;
  localparam int unsigned RankBits = 9;
  localparam int unsigned AnchorBits = 16;
  localparam int unsigned ClassBits = 11;

  localparam logic [1:0] PassMaximum = 2'd0;
  localparam logic [1:0] PassExponent = 2'd1;
  localparam logic [1:0] PassMix = 2'd2;
  localparam logic [1:0] PassProduct = 2'd3;

  typedef struct packed {
    logic product;
    logic destination_top;
    logic source_top;
    logic [7:0] tag;
    logic [17:0] parameters;
    logic [17:0] table_address;
    logic [17:0] exponent_parameters;
    logic [8:0] value_groups;
    logic [8:0] key_groups;
    logic [4:0] heads;
    logic [11:0] tokens;
    logic [7:0] destination;
    logic [7:0] source;
  } attention_body_t;

  typedef struct packed {
    attention_body_t body;
    logic [11:0] rows;
    logic [11:0] row;
    logic [3:0] frame;
    logic [8:0] value_group;
    logic [8:0] key_group;
    logic [1:0] kind;
  } pass_job_t;

  typedef struct packed {
    logic [2:0] blocks;
    logic [11:0] tokens;
    logic [8:0] groups;
    logic [17:0] offset;
    logic [17:0] plane_words;
    logic [17:0] base;
    logic values;
  } tile_job_t;

  typedef struct packed {
    logic [3:0] last_lanes;
    logic [9:0] groups;
    logic [8:0] pixels;
    logic [1:0] kind;
  } softmax_job_t;

  typedef struct packed {
    logic destination_top;
    logic source_top;
    logic [17:0] table_address;
    logic [14:0] step;
    logic [14:0] origin;
    logic [15:0] first_anchor;
    logic [10:0] classes;
    logic [8:0] keep;
    logic [17:0] store;
    logic [7:0] destination;
    logic [7:0] source;
  } tail_body_t;

  typedef struct packed {
    logic [15:0] anchor;
    logic signed [15:0] best;
    logic [63:0] box;
  } slot_header_t;

  typedef struct packed {
    logic [1:0] standing;
    logic [15:0] logit;
    logic [15:0] best;
    logic [15:0] inverted_anchor;
    logic [10:0] inverted_class;
    logic [8:0] slot;
  } candidate_t;

  // Packets
  localparam int unsigned PacketWords = 64;
  localparam int unsigned Vcs = 2;
  localparam int unsigned VcSlots = 4;
  localparam int unsigned CreditBits = 4;
  localparam int unsigned EpochBits = 4;
  localparam int unsigned SequenceBits = 16;
  localparam int unsigned LengthBits = 7;
  localparam int unsigned SlotBits = 3;
  localparam int unsigned Crc8Polynomial = 7;
  localparam int unsigned Crc16Polynomial = 4129;
  localparam int unsigned Crc32cPolynomial = 517762881;

  localparam logic [1:0] FlitKindHeader = 2'd0;
  localparam logic [1:0] FlitKindPayload = 2'd1;
  localparam logic [1:0] FlitKindTrailer = 2'd2;

  typedef struct packed {
    logic vc;
    logic [1:0] kind;
    logic [127:0] data;
  } d2d_flit_t;

  typedef struct packed {
    logic vc;
    logic [1:0] hops;
    logic [3:0] dies;
    logic [1:0] source;
  } d2d_route_t;

  typedef struct packed {
    logic [7:0] crc;
    logic [10:0] reserved;
    logic descriptor_top;
    sync_signal_t signal;
    logic [6:0] length;
    logic [17:0] offset;
    logic [8:0] group;
    logic [11:0] row;
    logic [3:0] frame;
    logic [7:0] descriptor;
    logic [15:0] sequence_number;
    logic [3:0] epoch;
    d2d_route_t route;
  } d2d_header_t;

  typedef struct packed {
    logic [15:0] crc;
    logic [79:0] reserved;
    logic [31:0] payload_crc;
  } d2d_trailer_t;

  typedef struct packed {
    logic [2:0] slot;
    logic [31:0] payload_crc;
    d2d_header_t header;
  } d2d_packet_t;

  typedef struct packed {
    logic trained;
    logic [7:0] slots_held;
    logic [7:0] credits_owed;
  } link_status_t;

  // Wires between dies
  localparam int unsigned MaxFlight = 32;
  localparam int unsigned DrainCycles = 40;
  localparam int unsigned WireCopies = 3;
  localparam int unsigned ReplayFlits = 128;
  localparam int unsigned FlitNumberBits = 8;
  localparam int unsigned RetryCycles = 128;
  localparam int unsigned RetryLimit = 16;
  localparam int unsigned AckCycles = 16;

  typedef struct packed {
    logic [3:0] epoch;
    logic [7:0] number;
    d2d_flit_t flit;
  } d2d_numbered_t;

  typedef struct packed {
    logic [3:0] epoch;
    logic stalled;
    logic [7:0] credits;
    logic [7:0] taken;
  } d2d_ack_t;

  typedef struct packed {
    logic valid;
    logic [31:0] crc;
    d2d_numbered_t word;
  } d2d_forward_t;

  typedef struct packed {
    logic valid;
    logic [31:0] crc;
    d2d_ack_t word;
  } d2d_return_t;

  // Frames and faults
  localparam int unsigned Contexts = 4;
  localparam int unsigned CauseBits = 5;
  localparam int unsigned FaultCauses = 27;
  localparam int unsigned RetrainBits = 4;

  localparam logic [4:0] FaultCauseNone = 5'd0;
  localparam logic [4:0] FaultCauseNoSlot = 5'd1;
  localparam logic [4:0] FaultCauseFraming = 5'd2;
  localparam logic [4:0] FaultCauseHeaderCrc = 5'd3;
  localparam logic [4:0] FaultCauseEpoch = 5'd4;
  localparam logic [4:0] FaultCauseSequence = 5'd5;
  localparam logic [4:0] FaultCauseRoute = 5'd6;
  localparam logic [4:0] FaultCauseTrailerCrc = 5'd7;
  localparam logic [4:0] FaultCausePayloadCrc = 5'd8;
  localparam logic [4:0] FaultCausePacketRefused = 5'd9;
  localparam logic [4:0] FaultCauseSlotOwner = 5'd10;
  localparam logic [4:0] FaultCauseBadUop = 5'd11;
  localparam logic [4:0] FaultCauseBadDescriptor = 5'd12;
  localparam logic [4:0] FaultCauseBadAddress = 5'd13;
  localparam logic [4:0] FaultCauseTimeout = 5'd14;
  localparam logic [4:0] FaultCauseLinkDown = 5'd15;
  localparam logic [4:0] FaultCauseStopped = 5'd16;
  localparam logic [4:0] FaultCauseHostAbort = 5'd17;
  localparam logic [4:0] FaultCauseDescriptorSwap = 5'd18;
  localparam logic [4:0] FaultCauseInputShort = 5'd19;
  localparam logic [4:0] FaultCauseInputLong = 5'd20;
  localparam logic [4:0] FaultCauseLostData = 5'd21;
  localparam logic [4:0] FaultCauseLostBundle = 5'd22;
  localparam logic [4:0] FaultCauseExternalRead = 5'd23;
  localparam logic [4:0] FaultCauseExternalWrite = 5'd24;
  localparam logic [4:0] FaultCauseExternalTimeout = 5'd25;
  localparam logic [4:0] FaultCauseExternalAddress = 5'd26;

  localparam logic [2:0] FrameStateFree = 3'd0;
  localparam logic [2:0] FrameStateLoad = 3'd1;
  localparam logic [2:0] FrameStateCompute = 3'd2;
  localparam logic [2:0] FrameStateComplete = 3'd3;
  localparam logic [2:0] FrameStateAbort = 3'd4;
  localparam logic [2:0] FrameStateCleanup = 3'd5;
  localparam logic [2:0] FrameStateRelease = 3'd6;

  localparam logic [2:0] RingStateStopped = 3'd0;
  localparam logic [2:0] RingStateFlush = 3'd1;
  localparam logic [2:0] RingStateTrain = 3'd2;
  localparam logic [2:0] RingStateRun = 3'd3;
  localparam logic [2:0] RingStateDown = 3'd4;

  localparam logic [2:0] FrameEventKindLoaded = 3'd0;
  localparam logic [2:0] FrameEventKindIssued = 3'd1;
  localparam logic [2:0] FrameEventKindDelivered = 3'd2;
  localparam logic [2:0] FrameEventKindShort = 3'd3;
  localparam logic [2:0] FrameEventKindLong = 3'd4;
  localparam logic [2:0] FrameEventKindCancelled = 3'd5;

  typedef struct packed {
    logic [1:0] die;
    logic [4:0] cause;
  } frame_fault_t;

  typedef struct packed {
    frame_fault_t fault;
    logic consumer;
    logic [3:0] producers;
    logic loading;
    logic [3:0] frame;
    logic [2:0] state;
  } frame_context_t;

  typedef struct packed {
    logic [3:0] frame;
    logic [1:0] die;
    logic [2:0] kind;
  } frame_event_t;

  typedef struct packed {
    logic [31:0] frame;
    logic [15:0] reserved;
    logic [7:0] die;
    logic [7:0] cause;
  } abort_record_t;

  typedef struct packed {
    logic [3:0] camera_limit;
    logic admit;
    logic [3:0] epoch;
    logic go;
  } die_command_t;

  typedef struct packed {
    logic [3:0] camera_frames;
    logic [3:0] issued_frames;
    logic unused;
    logic wants_swap;
    logic [4:0] cause;
    logic up;
    logic flushed;
    logic [3:0] epoch;
    logic running;
  } die_report_t;

  typedef struct packed {
    logic aborted;
    logic [18:0] limit;
    logic [17:0] first;
  } write_permit_t;

  typedef struct packed {
    logic [3:0] epoch;
    logic [3:0] frame;
  } slot_owner_t;

  // OASM
  localparam int unsigned PauseCycles = 7;
  localparam int unsigned JumpCycles = 10;
  localparam int unsigned TcsWords = 512;
  localparam int unsigned GlobalRegisters = 32;
  localparam int unsigned TriggerCodeBits = 20;
  localparam int unsigned TriggerWires = 63;
  localparam int unsigned AnswerWires = 6;
  localparam int unsigned FaultBits = 12;
  localparam int unsigned GapBits = 16;

  localparam logic [3:0] OasmFormChi = 4'd8;
  localparam logic [3:0] OasmFormClo = 4'd9;
  localparam logic [3:0] OasmFormCloHold = 4'd10;
  localparam logic [3:0] OasmFormCloPause = 4'd11;
  localparam logic [3:0] OasmFormAmk = 4'd13;
  localparam logic [3:0] OasmFormAmkHold = 4'd14;
  localparam logic [3:0] OasmFormAmkPause = 4'd15;

  localparam logic [4:0] AluAnd = 5'd0;
  localparam logic [4:0] AluIan = 5'd1;
  localparam logic [4:0] AluBor = 5'd2;
  localparam logic [4:0] AluXor = 5'd3;
  localparam logic [4:0] AluCsr = 5'd4;
  localparam logic [4:0] AluGhi = 5'd5;
  localparam logic [4:0] AluSgn = 5'd6;
  localparam logic [4:0] AluMuldiv = 5'd7;
  localparam logic [4:0] AluGlo = 5'd8;
  localparam logic [4:0] AluAdd = 5'd12;
  localparam logic [4:0] AluSub = 5'd13;
  localparam logic [4:0] AluCad = 5'd14;
  localparam logic [4:0] AluCsb = 5'd15;
  localparam logic [4:0] AluNeq = 5'd16;
  localparam logic [4:0] AluEqu = 5'd17;
  localparam logic [4:0] AluLst = 5'd18;
  localparam logic [4:0] AluLse = 5'd19;
  localparam logic [4:0] AluShl = 5'd20;
  localparam logic [4:0] AluShr = 5'd21;
  localparam logic [4:0] AluRol = 5'd22;
  localparam logic [4:0] AluSar = 5'd23;

  localparam logic [5:0] CsrPtr = 6'd0;
  localparam logic [5:0] CsrLnk = 6'd1;
  localparam logic [5:0] CsrRsm = 6'd2;
  localparam logic [5:0] CsrExc = 6'd3;
  localparam logic [5:0] CsrEhn = 6'd4;
  localparam logic [5:0] CsrStk = 6'd5;
  localparam logic [5:0] CsrScp = 6'd14;
  localparam logic [5:0] CsrTim = 6'd15;
  localparam logic [5:0] CsrTtl = 6'd24;
  localparam logic [5:0] CsrDio = 6'd25;
  localparam logic [5:0] CsrLoad = 6'd32;
  localparam logic [5:0] CsrPlay = 6'd33;
  localparam logic [5:0] CsrAwait = 6'd34;
  localparam logic [5:0] CsrDue = 6'd35;
  localparam logic [5:0] CsrInit = 6'd36;
  localparam logic [5:0] CsrEnable = 6'd37;
  localparam logic [5:0] CsrGap = 6'd38;
  localparam logic [5:0] CsrTrig = 6'd39;
  localparam logic [5:0] CsrSlaves = 6'd40;
  localparam logic [5:0] CsrTimeout = 6'd41;
  localparam logic [5:0] CsrFetch = 6'd42;
  localparam logic [5:0] CsrPending = 6'd43;

  localparam logic [1:0] MemberDir = 2'd0;
  localparam logic [1:0] MemberInv = 2'd1;
  localparam logic [1:0] MemberCdm = 2'd2;
  localparam logic [1:0] MemberCod = 2'd3;

  localparam logic [2:0] WakeSoftware = 3'd0;
  localparam logic [2:0] WakeTrigger = 3'd1;
  localparam logic [2:0] WakeTimer = 3'd2;
  localparam logic [2:0] WakeIssued = 3'd3;
  localparam logic [2:0] WakeArmed = 3'd4;

  localparam logic [3:0] FaultHalt = 4'd0;
  localparam logic [3:0] FaultLateHold = 4'd1;
  localparam logic [3:0] FaultRegisterRange = 4'd2;
  localparam logic [3:0] FaultFetchRange = 4'd4;
  localparam logic [3:0] FaultTriggerTimeout = 4'd9;
  localparam logic [3:0] FaultInitFailure = 4'd10;
  localparam logic [3:0] FaultOperandRange = 4'd11;

  typedef struct packed {
    logic [7:0] destination;
    logic [3:0] form;
    logic subfile;
    logic value_kind_high;
    logic mask_is_register;
    logic value_kind_low;
    logic [7:0] mask;
    logic [7:0] value;
  } oasm_instruction_t;

  typedef struct packed {
    logic toggle;
    logic [19:0] code;
  } trigger_t;

  typedef struct packed {
    logic heard;
    logic armed;
  } trigger_answer_t;

  typedef struct packed {
    logic waiting;
    logic started;
    logic [11:0] faults;
  } sequencer_status_t;

  // Camera
  localparam int unsigned MaxSensorWidth = 1920;
  localparam int unsigned StoredLines = 4;
  localparam int unsigned PadLevel = 114;
  localparam int unsigned StepFractionBits = 16;
  localparam int unsigned BlendBits = 8;
  localparam int unsigned GainFractionBits = 16;
  localparam int unsigned ChromaBits = 10;
  localparam int unsigned RedFromV = 1436;
  localparam int unsigned GreenFromU = 352;
  localparam int unsigned GreenFromV = 731;
  localparam int unsigned BlueFromU = 1815;
  localparam int unsigned LumaBits = 8;
  localparam int unsigned GreyFromRed = 77;
  localparam int unsigned GreyFromGreen = 150;
  localparam int unsigned GreyFromBlue = 29;

  localparam logic [0:0] PixelFormatYuv422 = 1'd0;
  localparam logic [0:0] PixelFormatRgb565 = 1'd1;

  localparam logic [1:0] ColourRed = 2'd0;
  localparam logic [1:0] ColourGreen = 2'd1;
  localparam logic [1:0] ColourBlue = 2'd2;
  localparam logic [1:0] ColourGrey = 2'd3;

  localparam logic [2:0] DropCauseNone = 3'd0;
  localparam logic [2:0] DropCauseNoBuffer = 3'd1;
  localparam logic [2:0] DropCauseOverflow = 3'd2;
  localparam logic [2:0] DropCauseShortLine = 3'd3;
  localparam logic [2:0] DropCauseLongLine = 3'd4;
  localparam logic [2:0] DropCauseEarlyVsync = 3'd5;
  localparam logic [2:0] DropCauseAborted = 3'd6;

  localparam logic [1:0] DvpEventPair = 2'd0;
  localparam logic [1:0] DvpEventLineEnd = 2'd1;
  localparam logic [1:0] DvpEventFrameStart = 2'd2;

  typedef struct packed {
    logic lost;
    logic [1:0] kind;
    logic [31:0] data;
  } dvp_token_t;

  typedef struct packed {
    logic href_low;
    logic vsync_low;
    logic swap_bytes;
    logic a8;
    logic format;
    logic enable;
  } camera_control_t;

  typedef struct packed {
    logic [2:0] last_drop;
    logic buffer_free;
  } camera_status_t;

  typedef struct packed {
    logic [11:0] y;
    logic [11:0] x;
  } camera_extent_t;

  typedef struct packed {
    logic [27:0] step;
  } camera_step_t;

  typedef struct packed {
    logic [1:0] colour;
    logic signed [23:0] gain;
  } camera_lane_t;

  typedef struct packed {
    logic signed [31:0] offset2;
    logic signed [31:0] offset1;
    logic signed [31:0] offset0;
    camera_lane_t lane2;
    camera_lane_t lane1;
    camera_lane_t lane0;
    camera_step_t step_y;
    camera_step_t step_x;
    camera_extent_t window;
    camera_extent_t corner;
    camera_extent_t canvas;
    camera_extent_t sensor;
    camera_control_t control;
  } camera_settings_t;

  // Activity
  localparam int unsigned EngineActivities = 7;

  localparam logic [2:0] EngineActivityMoving = 3'd0;
  localparam logic [2:0] EngineActivityBankConflict = 3'd1;
  localparam logic [2:0] EngineActivityStream = 3'd2;
  localparam logic [2:0] EngineActivityPipeline = 3'd3;
  localparam logic [2:0] EngineActivityWaiting = 3'd4;
  localparam logic [2:0] EngineActivityHeld = 3'd5;
  localparam logic [2:0] EngineActivitySetup = 3'd6;

  typedef struct packed {
    logic [2:0] engine;
    logic [2:0] activity;
  } activity_select_t;

  typedef struct packed {
    logic [5:0] done;
    logic [5:0] issued;
  } engine_trace_t;

  typedef struct packed {
    logic [1:0] done;
    logic [1:0] issued;
  } external_trace_t;

  typedef struct packed {
    logic [31:0] gated;
    logic [31:0] accesses;
    logic [31:0] cycles;
    logic [31:0] beats;
  } layer_totals_t;

  // Reading RAMs back
  localparam int unsigned SramCheckBits = 9;
  localparam int unsigned RamBits = 6;

  localparam logic [5:0] RamSram = 6'd0;
  localparam logic [5:0] RamUop = 6'd1;
  localparam logic [5:0] RamDescriptor = 6'd2;
  localparam logic [5:0] RamOasm = 6'd3;
  localparam logic [5:0] RamRingOrigins = 6'd4;
  localparam logic [5:0] RamSyncCounters = 6'd5;
  localparam logic [5:0] RamOasmRegisters = 6'd6;
  localparam logic [5:0] RamProfile = 6'd8;
  localparam logic [5:0] RamAccumulators = 6'd9;
  localparam logic [5:0] RamSums = 6'd10;
  localparam logic [5:0] RamLineBuffer = 6'd11;
  localparam logic [5:0] RamSoftmax = 6'd12;
  localparam logic [5:0] RamHeap = 6'd13;
  localparam logic [5:0] RamInputFold = 6'd15;
  localparam logic [5:0] RamTables = 6'd16;
  localparam logic [5:0] RamCameraLines = 6'd32;
  localparam logic [5:0] RamPacketsToSend = 6'd36;
  localparam logic [5:0] RamPacketsToDeliver = 6'd37;
  localparam logic [5:0] RamPacketsToForward = 6'd38;
  localparam logic [5:0] RamPatchRow = 6'd39;
  localparam logic [5:0] RamNorm = 6'd48;

  typedef struct packed {
    logic [3:0] word;
    logic [5:0] ram;
    logic [17:0] entry;
  } read_pointer_t;

  typedef struct packed {
    logic valid;
    read_pointer_t pointer;
  } ram_request_t;

  typedef struct packed {
    logic lost_bundle;
    logic lost_data;
    logic last;
    logic found;
    logic [31:0] data;
  } ram_response_t;

  // External memory
  localparam int unsigned BurstWords = 16;
  localparam int unsigned BurstBits = 4;
  localparam int unsigned BurstsInFlight = 16;
  localparam int unsigned AxiSize = 4;
  localparam int unsigned AxiBurst = 1;
  localparam int unsigned AxiCache = 2;
  localparam int unsigned AxiProt = 2;

  typedef struct packed {
    logic last;
    logic [3:0] length;
    logic [27:0] external;
    logic [17:0] sram;
  } burst_t;

  typedef struct packed {
    logic [19:0] base_page;
    logic [27:0] external_limit;
    logic [27:0] external_first;
    logic [18:0] sram_limit;
    logic [17:0] sram_first;
  } burst_bounds_t;

  typedef struct packed {
    logic [19:0] page;
    logic [11:0] offset;
  } external_base_t;

  typedef struct packed {
    logic [27:0] words;
  } external_size_t;

  typedef struct packed {
    logic [23:0] cycles;
  } external_timeout_t;

  typedef struct packed {
    logic busy;
    logic present;
  } external_state_t;

  typedef struct packed {
    logic [23:0] timeout;
    logic [27:0] words;
    logic [27:0] constants;
    logic [19:0] base_page;
  } external_settings_t;

  typedef struct packed {
    logic bad_address;
    logic timed_out;
    logic write_error;
    logic read_error;
    logic busy;
  } external_status_t;

  typedef struct packed {
    logic wlast;
    logic [15:0] wstrb;
    logic [127:0] wdata;
    logic wvalid;
    logic [7:0] awlen;
    logic [31:0] awaddr;
    logic awvalid;
    logic rready;
    logic [7:0] arlen;
    logic [31:0] araddr;
    logic arvalid;
  } axi_request_t;

  typedef struct packed {
    logic [1:0] bresp;
    logic bvalid;
    logic wready;
    logic awready;
    logic rlast;
    logic [1:0] rresp;
    logic [127:0] rdata;
    logic rvalid;
    logic arready;
  } axi_response_t;

  // Host
  localparam int unsigned HardwareVersion = 1;
  localparam int unsigned DefaultScrubInterval = 64;
  localparam int unsigned RegisterAddressBits = 12;
  localparam int unsigned HostAddressBits = 15;
  localparam int unsigned LoadBits = 256;
  localparam int unsigned SramEntryWords = 4;
  localparam int unsigned UopEntryWords = 8;
  localparam int unsigned DescriptorEntryWords = 4;
  localparam int unsigned OasmEntryWords = 1;

  localparam logic [1:0] LoadTargetSram = 2'd0;
  localparam logic [1:0] LoadTargetUop = 2'd1;
  localparam logic [1:0] LoadTargetDescriptor = 2'd2;
  localparam logic [1:0] LoadTargetOasm = 2'd3;

  typedef struct packed {
    logic [7:0] version;
    logic [7:0] dies;
    logic [7:0] die;
  } die_identity_t;

  typedef struct packed {
    logic run;
  } die_control_t;

  typedef struct packed {
    logic swap_pending;
    logic ready;
  } die_status_t;

  typedef struct packed {
    logic reload;
    logic corrected;
    logic camera_drop;
    logic sequencer_fault;
    logic deadline_miss;
    logic link_error;
    logic frame_done;
  } die_interrupts_t;

  typedef struct packed {
    logic [1:0] target;
    logic [17:0] entry;
  } load_pointer_t;

  typedef struct packed {
    logic [17:0] words;
  } constant_words_t;

  typedef struct packed {
    logic [15:0] cycles;
  } scrub_interval_t;

  typedef struct packed {
    logic [7:0] tag;
  } profile_select_t;

  typedef struct packed {
    logic [31:0] data;
    logic [11:0] offset;
    logic write;
  } host_request_t;

  typedef struct packed {
    logic [31:0] data;
    logic error;
  } host_response_t;

  // Wires to the hub
  localparam int unsigned AccessWindow = 16;

  typedef struct packed {
    logic [2:0] retries;
    logic irq;
    die_report_t report;
  } die_news_t;

  typedef struct packed {
    logic [46:0] result_acks;
    logic [173:0] tensors;
    logic [55:0] response_acks;
    logic [90:0] requests;
  } hub_to_die_t;

  typedef struct packed {
    logic [46:0] tensor_acks;
    logic [174:0] results;
    logic [71:0] request_acks;
    logic [78:0] responses;
  } die_to_hub_t;

  // Supervisor
  localparam int unsigned DefaultFrameTimeout = 268435456;
  localparam int unsigned DefaultTrainTimeout = 65536;
  localparam int unsigned DefaultRetrainLimit = 4;
  localparam int unsigned AccessTimeout = 16384;

  typedef struct packed {
    logic retry;
    logic flush;
  } ring_command_t;

  typedef struct packed {
    logic [3:0] silent;
    logic [3:0] epoch;
    logic [2:0] in_flight;
    logic link_down;
    logic [2:0] state;
  } ring_status_t;

  typedef struct packed {
    logic link_down;
    logic frame_aborted;
    logic fault;
  } ring_interrupts_t;

  typedef struct packed {
    logic [26:0] causes;
  } causes_seen_t;

  typedef struct packed {
    logic [3:0] retrains;
  } retrain_limit_t;

  typedef struct packed {
    logic hold;
  } ring_hold_t;

  typedef struct packed {
    logic tlast;
  } frame_check_t;

  typedef struct packed {
    logic [3:0] frame;
  } frame_abort_t;

  // Between a die's subsystems

  typedef struct packed {
    logic offered;
    logic shown;
    logic [3:0] frame;
    uop_t uop;
  } engine_request_t;

  typedef struct packed {
    logic gated;
    logic blocked;
    logic refused;
    logic moves;
    logic bad_write;
    logic done;
    logic ready;
  } engine_response_t;

  typedef struct packed {
    logic [2:0] accesses;
    logic last_beat;
    logic beat;
  } compute_work_t;

  typedef struct packed {
    logic valid;
    lookup_t lookup;
  } lookup_request_t;

  typedef struct packed {
    logic valid;
    logic [17:0] address;
  } read_request_t;

  typedef struct packed {
    logic valid;
    logic [127:0] data;
  } read_response_t;

  typedef struct packed {
    logic valid;
    logic [17:0] address;
    logic [127:0] data;
  } write_request_t;

  typedef struct packed {
    logic valid;
    logic [1:0] target;
    logic [17:0] entry;
    logic [255:0] data;
  } load_t;

  typedef struct packed {
    logic aborted;
    logic swap;
    scrub_interval_t scrub_interval;
    logic [17:0] constants;
  } memory_command_t;

  typedef struct packed {
    logic lost;
    logic scrubbed_loss;
    logic corrected;
    logic stray_read;
    logic swap_pending;
    logic ready;
  } memory_status_t;

  typedef struct packed {
    logic stopped;
    logic flush;
    logic [3:0] epoch;
    logic camera_hold;
    camera_settings_t camera;
  } transfer_command_t;

  typedef struct packed {
    logic frame_done;
    logic camera_dropped;
    logic camera_taken;
    camera_status_t camera;
    logic link_dead;
    logic link_retry;
    logic [4:0] link_cause;
    logic link_error;
    link_status_t link;
  } transfer_status_t;

  localparam logic [11:0] RegIdentity = 12'h000;
  localparam logic [11:0] RegSramWords = 12'h004;
  localparam logic [11:0] RegControl = 12'h008;
  localparam logic [11:0] RegStatus = 12'h00c;
  localparam logic [11:0] RegInterruptStatus = 12'h010;
  localparam logic [11:0] RegInterruptEnable = 12'h014;
  localparam logic [11:0] RegLoadPointer = 12'h020;
  localparam logic [11:0] RegLoadData = 12'h024;
  localparam logic [11:0] RegLoadCrc = 12'h028;
  localparam logic [11:0] RegDescriptorSwap = 12'h02c;
  localparam logic [11:0] RegConstantWords = 12'h030;
  localparam logic [11:0] RegReadPointer = 12'h034;
  localparam logic [11:0] RegReadData = 12'h038;
  localparam logic [11:0] RegScrubInterval = 12'h03c;
  localparam logic [11:0] RegQueueCompute = 12'h040;
  localparam logic [11:0] RegQueueInput = 12'h044;
  localparam logic [11:0] RegQueueOutput = 12'h048;
  localparam logic [11:0] RegQueueSend = 12'h04c;
  localparam logic [11:0] RegQueueGrant = 12'h050;
  localparam logic [11:0] RegQueueTail = 12'h054;
  localparam logic [11:0] RegQueueFetch = 12'h058;
  localparam logic [11:0] RegQueueSpill = 12'h05c;
  localparam logic [11:0] RegFramesDone = 12'h080;
  localparam logic [11:0] RegDeadlineMisses = 12'h084;
  localparam logic [11:0] RegLinkErrors = 12'h088;
  localparam logic [11:0] RegSequencerStatus = 12'h08c;
  localparam logic [11:0] RegLinkStatus = 12'h090;
  localparam logic [11:0] RegLinkRetries = 12'h094;
  localparam logic [11:0] RegCorrectedWords = 12'h098;
  localparam logic [11:0] RegProfileTag = 12'h0a0;
  localparam logic [11:0] RegProfileCycles = 12'h0a4;
  localparam logic [11:0] RegProfileBeats = 12'h0a8;
  localparam logic [11:0] RegProfileAccesses = 12'h0ac;
  localparam logic [11:0] RegActivitySelect = 12'h0b0;
  localparam logic [11:0] RegActivityCycles = 12'h0b4;
  localparam logic [11:0] RegGatedCycles = 12'h0b8;
  localparam logic [11:0] RegProfileGated = 12'h0bc;
  localparam logic [11:0] RegCameraStatus = 12'h0c0;
  localparam logic [11:0] RegCameraTaken = 12'h0c4;
  localparam logic [11:0] RegCameraDropped = 12'h0c8;
  localparam logic [11:0] RegExternalBase = 12'h0d0;
  localparam logic [11:0] RegExternalConstants = 12'h0d4;
  localparam logic [11:0] RegExternalWords = 12'h0d8;
  localparam logic [11:0] RegExternalTimeout = 12'h0dc;
  localparam logic [11:0] RegExternalState = 12'h0e0;
  localparam logic [11:0] RegFetchedWords = 12'h0e4;
  localparam logic [11:0] RegSpilledWords = 12'h0e8;
  localparam logic [11:0] RegFetchesDone = 12'h0ec;
  localparam logic [11:0] RegCameraControl = 12'h100;
  localparam logic [11:0] RegCameraSensor = 12'h104;
  localparam logic [11:0] RegCameraCanvas = 12'h108;
  localparam logic [11:0] RegCameraCorner = 12'h10c;
  localparam logic [11:0] RegCameraWindow = 12'h110;
  localparam logic [11:0] RegCameraStepX = 12'h114;
  localparam logic [11:0] RegCameraStepY = 12'h118;
  localparam logic [11:0] RegCameraLane0 = 12'h11c;
  localparam logic [11:0] RegCameraLane1 = 12'h120;
  localparam logic [11:0] RegCameraLane2 = 12'h124;
  localparam logic [11:0] RegCameraOffset0 = 12'h128;
  localparam logic [11:0] RegCameraOffset1 = 12'h12c;
  localparam logic [11:0] RegCameraOffset2 = 12'h130;
  localparam logic [11:0] RegRingCommand = 12'h000;
  localparam logic [11:0] RegRingStatus = 12'h004;
  localparam logic [11:0] RegRingInterruptStatus = 12'h008;
  localparam logic [11:0] RegRingInterruptEnable = 12'h00c;
  localparam logic [11:0] RegFrameWords = 12'h010;
  localparam logic [11:0] RegFrameTimeout = 12'h014;
  localparam logic [11:0] RegTrainTimeout = 12'h018;
  localparam logic [11:0] RegRetrainLimit = 12'h01c;
  localparam logic [11:0] RegFramesAdmitted = 12'h020;
  localparam logic [11:0] RegFramesCompleted = 12'h024;
  localparam logic [11:0] RegFramesAborted = 12'h028;
  localparam logic [11:0] RegFaults = 12'h02c;
  localparam logic [11:0] RegRetrains = 12'h030;
  localparam logic [11:0] RegLastFault = 12'h034;
  localparam logic [11:0] RegCausesSeen = 12'h038;
  localparam logic [11:0] RegRingHold = 12'h03c;
  localparam logic [11:0] RegContext0 = 12'h040;
  localparam logic [11:0] RegContext1 = 12'h044;
  localparam logic [11:0] RegContext2 = 12'h048;
  localparam logic [11:0] RegContext3 = 12'h04c;
  localparam logic [11:0] RegFrameCheck = 12'h050;
  localparam logic [11:0] RegFrameAbort = 12'h054;
  localparam logic [11:0] RegHubRetries = 12'h058;

endpackage
/* verilator lint_on UNUSEDPARAM */
