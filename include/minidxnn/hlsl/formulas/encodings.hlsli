// The encodings. See README.md for how to include this file, and docs/contributing.md for how to add one.
//
// An encoding without parameters is a formula for each column. Every back end and export reaches it through the two
// functions below, and knows no kind by name unless it has a faster way for one.

#include "grid.hlsli"
#include "one_blob.hlsli"
#include "positional.hlsli"
#include "spherical_harmonics.hlsli"
#include "triangle_wave.hlsli"

static const int kConstantFormula = 0;
static const int kIdentityFormula = 1;
static const int kPositionalFormula = 2;
static const int kTriangleWaveFormula = 3;
static const int kOneBlobFormula = 4;
static const int kHarmonicsFormula = 5;

struct Formula {
  int kind;
  int inputs;
  int size;      // Its frequencies, bins or degree.
  int byInput;   // 1 if a positional encoding goes input by input.
  float scale;   // Of the identity.
  float offset;  // Of the identity; and the constant.
};

// The inputs that a column depends on: up to kMostReads successive ones.
static const int kMostReads = 3;
struct FormulaReads {
  int first;
  int count;
};

MININN_FORMULA FormulaReads formulaReads(Formula formula, int column) {
  FormulaReads reads = {0, 1};
  if (formula.kind == kConstantFormula) {
    reads.count = 0;
  } else if (formula.kind == kHarmonicsFormula) {
    reads.count = 3;
  } else if (formula.kind == kPositionalFormula) {
    reads.first = formula.byInput != 0 ? column / 2 / formula.size : column / 2 % formula.inputs;
  } else {
    reads.first = column / formula.size;
  }
  return reads;
}

MININN_FORMULA int positionalOctave(Formula formula, int column) {
  return formula.byInput != 0 ? column / 2 % formula.size : column / 2 / formula.inputs;
}

// The column's value, differentiated by its reads number i and j; -1 stands for none. x, y and z are those reads, and
// the ones that it lacks may hold anything.
template <typename T>
MININN_FORMULA T formulaDerivative(Formula formula, int column, T x, T y, T z, int i, int j) {
  const int order = (int)(i == 0) + (int)(j == 0);
  if (formula.kind == kConstantFormula) return (T)formula.offset;
  if (formula.kind == kIdentityFormula) {
    if (order == 0) return x * (T)formula.scale + (T)formula.offset;
    return (T)(order == 1 ? formula.scale : 0.0f);
  }
  if (formula.kind == kPositionalFormula) {
    return positionalWave(x, positionalOctave(formula, column), column % 2, order);
  }
  if (formula.kind == kTriangleWaveFormula) return triangleWave(x, column % formula.size, order);
  if (formula.kind == kOneBlobFormula) return oneBlob(x, column % formula.size, formula.size, order);
  return sphericalHarmonic(x, y, z, column, order, (int)(i == 1) + (int)(j == 1), (int)(i == 2) + (int)(j == 2));
}
