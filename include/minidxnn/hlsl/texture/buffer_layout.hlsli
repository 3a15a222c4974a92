// The constants of a texture's buffer, which docs/texture-buffer.md specifies. The code that packs one includes this
// too. Offsets and sizes are in bytes.

static const unsigned int kMagic = 0x5458444D;  // "MDXT"
static const unsigned int kBufferVersion = 1;
static const unsigned int kBufferAlignment = 128;

// Bit 0 says that the network is small, and bit 1 that it is in floats.
static const unsigned int kDefaultProfile = 4;
static const unsigned int kSmallProfile = 5;
static const unsigned int kDefaultFloatProfile = 6;
static const unsigned int kSmallFloatProfile = 7;
// With a hash of what its shader is compiled for in the other bits.
static const unsigned int kVersion1Profile = 0x80000000;

// The header.
static const unsigned int kIdentityAt = 0;
static const unsigned int kSizeAt = 16;
static const unsigned int kChannelsAt = 32;
static const unsigned int kContentsAt = 48;
static const unsigned int kCutoffAt = 64;
static const unsigned int kSignatureAt = 68;
static const unsigned int kMeaningsAt = 96;
static const unsigned int kHeaderBytes = 128;
static const unsigned int kClampsFlag = 1;
static const unsigned int kDirectXNormalsFlag = 2;
static const unsigned int kSignedNormalsFlag = 4;

// After it, in a tiled profile.
static const unsigned int kMipsAt = 128;
static const unsigned int kMipBytes = 8;
static const unsigned int kPassesAt = 256;
static const unsigned int kChannelBytes = 32;
static const unsigned int kPatchBytes = 16;

// A pass gives up to this many channels, and has as many planes.
static const int kPassWidth = 16;

// Within a pass.
static const unsigned int kPassPlacesAt = 0;
static const unsigned int kPassRowsAt = 16;
static const unsigned int kPassGroupsAt = 32;
static const unsigned int kPassPaletteAt = 48;
static const unsigned int kPassTapGainsAt = 64;
static const unsigned int kPassBaseAt = 96;
static const unsigned int kPassScalesAt = 128;
static const unsigned int kPassWeightsAt = 1024;

// A part's record for one mip: four places, and then the gains of each level.
static const unsigned int kGainsAt = 16;
static const unsigned int kLatentsBytes = kGainsAt + 4 * 4 * kPassWidth;

// How four features are packed.
static const unsigned int kGroupBytes = 8;

template <unsigned int NUMBER>
struct Profile {
  static const unsigned int ID = NUMBER;
  static const bool SMALL = (NUMBER & 1) != 0;
  static const bool FLOAT = (NUMBER & 2) != 0;
  static const int INPUTS = 64 / (1 + (int)SMALL);
  static const int HIDDEN0 = 64 / (1 + (int)SMALL);
  static const int HIDDEN1 = 32 / (1 + (int)SMALL);
  static const int WEIGHT_BYTES = 1 + (int)FLOAT;

  // Within a pass, for the layers after the first.
  static const unsigned int SCALES1 = kPassScalesAt + 8 * HIDDEN0;
  static const unsigned int SCALES2 = SCALES1 + 8 * HIDDEN1;
  static const unsigned int WEIGHTS1 = kPassWeightsAt + WEIGHT_BYTES * HIDDEN0 * INPUTS;
  static const unsigned int WEIGHTS2 = WEIGHTS1 + WEIGHT_BYTES * HIDDEN1 * HIDDEN0;
  // An integer profile's last layer is two matrices. This is the one for the inputs.
  static const unsigned int DIRECT_WEIGHTS = WEIGHTS2 + kPassWidth * HIDDEN1;
  static const unsigned int PASS_BYTES = WEIGHTS2 + WEIGHT_BYTES * kPassWidth * (HIDDEN1 + INPUTS);
};
