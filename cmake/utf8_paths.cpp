// Makes std::filesystem::path read narrow text as UTF-8 in a program that MinGW's GCC links.
//
// GCC 12.2 reads it by the C locale, through std::codecvt<wchar_t, char>::do_in, and msvcrt.dll has no locale for
// UTF-8. So the linker's --wrap puts this function in that one's place. See WindowsProgram.cmake.

#ifdef _WIN32
#include <windows.h>

#include <locale>

extern "C" std::codecvt_base::result __wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_(
    const void* /*facet*/, int& /*state*/, const char* from, const char* fromEnd, const char*& fromNext, wchar_t* to,
    wchar_t* toEnd, wchar_t*& toNext) {
  const int written =
      MultiByteToWideChar(CP_UTF8, 0, from, static_cast<int>(fromEnd - from), to, static_cast<int>(toEnd - to));
  fromNext = written > 0 ? fromEnd : from;
  toNext = to + written;
  return fromNext == fromEnd ? std::codecvt_base::ok : std::codecvt_base::error;
}
#endif
