// Makes Windows load the Agility SDK from the folder D3D12 beside the program. Only an executable's exports count, so
// minidxnn_use_agility_sdk() compiles this into each.

#ifdef _WIN32
extern "C" {
__declspec(dllexport) extern const unsigned D3D12SDKVersion = 721;
__declspec(dllexport) extern const char* const D3D12SDKPath = ".\\D3D12\\";
}
#endif
