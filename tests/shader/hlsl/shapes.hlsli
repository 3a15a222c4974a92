// The networks that run as C++ and that DXC compiles. Between them they take each depth from 1 to 6, each layout with
// and without biases and in both types, each activation, and the widths 2, 6, 17, 64, 128 and 160 as input, hidden
// layer and output. 130 leaves two columns after a split.
//
// The optimal layouts need thread-scope LinAlg; the other paths take the linear layout in the column beside them.
// Each of the two configurations of the wave path takes one group.
//
//    layers, inputs, hidden, outputs, type, gradient type, layout, linear layout, biases, activations, alignments
#ifndef WITHOUT_GROUP_1
SHAPE(1, 2, 0, 2, F32, F32, RowMajor, RowMajor, true, Identity, Tanh, 128, 16, 128)
SHAPE(1, 160, 0, 17, F16, F32, ColMajor, ColMajor, false, Identity, Softplus, 128, 16, 128)
SHAPE(2, 17, 2, 6, F16, F16, ColMajor, ColMajor, true, Sigmoid, Identity, 256, 32, 64)
SHAPE(3, 2, 160, 2, F16, F32, MulOptimal, RowMajor, true, Silu, Sigmoid, 128, 16, 128)
SHAPE(4, 2, 17, 3, F32, F32, OuterProductOptimal, RowMajor, true, Sine, Sine, 128, 16, 64)
SHAPE(5, 2, 64, 2, F16, F16, OuterProductOptimal, RowMajor, true, LeakyRelu, Sigmoid, 128, 16, 128)
#endif
#ifndef WITHOUT_GROUP_2
SHAPE(1, 6, 0, 128, F32, F32, MulOptimal, ColMajor, false, Identity, Exp, 128, 16, 128)
SHAPE(2, 128, 17, 160, F16, F32, OuterProductOptimal, RowMajor, false, CubicGelu, Identity, 128, 16, 128)
SHAPE(2, 64, 130, 1, F32, F32, ColMajor, ColMajor, true, Relu, Identity, 128, 64, 256)
SHAPE(3, 3, 128, 64, F16, F16, RowMajor, RowMajor, false, Gelu, Identity, 128, 16, 128)
SHAPE(6, 6, 6, 2, F16, F16, RowMajor, RowMajor, true, Tanh, Relu, 128, 16, 128)
#endif
