#pragma once

// The system's Direct3D 12 header, which may be years old.

#ifdef _WIN32
#include <d3d12.h>
#else
#include <wsl/winadapter.h>
// The next two need its types.
#include <directx/d3d12.h>
#include <dxguids/dxguids.h>
#endif
