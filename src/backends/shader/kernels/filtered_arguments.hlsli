// What the host and the kernels that train a filtered texture agree on. It needs backends/filtered/problem.hpp's names.

static const int kFilteredThreads = 128;

// The kernels read the network four weights at a time. Its inputs are the RGB of the four textures, each in a quad; the
// first's spare is the 1 for the biases. Each hidden unit has its weights for those, and then the outputs' for it.
// After them come the outputs' weights for the inputs.
static const int kInputSlots = 4 * kTextures;
static const int kSlotsPerUnit = kInputSlots + kMaxOutputs;
static const int kFirstOutputSlot = kHidden * kSlotsPerUnit;
static const int kNetworkSlots = kFirstOutputSlot + kMaxOutputs * kInputSlots;

inline int slotOfFeature(int feature) { return feature == 0 ? 3 : (feature - 1) / 3 * 4 + (feature - 1) % 3; }

struct FilteredArguments {
  // This dispatch's samples, blocks or chunks.
  int first;
  int end;

  // Of a Draw.
  uint key;
  float filteredShare;
  float anisotropicShare;

  // Of the Problem, and where its arrays lie in its buffer.
  int paddedOutputs;
  int mipCount;
  int maskCount;
  int tilesU;
  int tilesV;
  uint outputsAt;
  uint mipsAt;
  uint shiftsAt;
  uint firstLevelAt;
  uint levelsAt;
};
