// The constants of each kernel, for the host too. Offsets are in bytes.

// Of every kernel but a network's on the wave path.
static const unsigned int kThreads = 128;
// In a dispatch. A kernel that may need more threads loops, or is dispatched again.
static const unsigned int kMaxGroups = 65535;
// Of 16 bytes each, in copy.hlsl.
static const unsigned int kCopiesPerThread = 4;
// Of a replica, which a group of gather.hlsl sums at once.
static const unsigned int kGatheredBytes = 128;
// In multiply.hlsl, a thread adds to this many sums this many times.
static const int kChains = 8;
static const int kRounds = 512;

// The record of a step's loss scaling. A trainer alternates between two, so that an update can write the next while all
// its threads read the present one.
struct LossScale {
  float peakGradient;
  float backOff;
  unsigned int overflowed;    // 1 once a gradient or the loss is not finite.
  float seenGradient;         // The largest at the last layer in this step.
  float lastLoss;             // Of the step before.
  unsigned int skippedSteps;  // Before this one, since the trainer was made.
};

// The `lossKind` of a pass whose output array holds dLoss/d(output), not targets.
static const int kGradientsGiven = -1;

struct PassArguments {
  unsigned int samples;
  unsigned int samplesPerTurn;  // That the whole dispatch takes at once.
  unsigned int inputOffset;
  unsigned int outputOffset;
  // The rest are for backward.hlsl.
  unsigned int inputGradientOffset;
  unsigned int inputGradientBytes;  // Of one number; 0 if they are not wanted.
  unsigned int scaleOffset;
  unsigned int trial;  // 1 to add no gradient, and only raise the record's peakGradient.
  int lossKind;
  float lossConstant;
};

struct GatherArguments {
  unsigned int replicas;
  unsigned int replicaBytes;
  unsigned int replicaLossOffset;
  unsigned int lossOffset;
  unsigned int halves;     // Whether a replica's gradients are fp16.
  unsigned int continues;  // Whether to add to the sums of an earlier part of the batch.
  unsigned int scaleOffset;
};

struct ParameterArguments {
  unsigned int count;
  unsigned int layerParameters;
  unsigned int arrayOffset;
  unsigned int packedTableOffset;
  unsigned int gradientTableOffset;
  float sumHeadroom;
  // For collect.hlsl.
  unsigned int wanted;
  // For update.hlsl.
  unsigned int scaleOffset;
  unsigned int nextScaleOffset;
  unsigned int lossOffset;
  float mean;  // 1 / the number of terms in the loss.
  int optimizer;
  unsigned int sparse;
  float learningRate;
  float tableLearningRate;
  float beta1;
  float beta2;
  float epsilon;
  float weightDecay;
  float correction1;
  float correction2;
};

struct DrawArguments {
  unsigned int firstSample;
  unsigned int endSample;
  unsigned int runLengthLow;
  unsigned int runLengthHigh;
  unsigned int key;
  int width;
  int height;
  unsigned int channels;
  unsigned int inputCount;
  unsigned int inputOffset;
  unsigned int targetOffset;
};
