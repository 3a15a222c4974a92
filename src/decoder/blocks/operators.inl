// The operators of Float that follow from +, * and <.

inline Bool operator>(Float a, Float b) { return b < a; }
inline void operator+=(Float& a, Float b) { a = a + b; }
inline void operator-=(Float& a, Float b) { a = a - b; }
inline void operator*=(Float& a, Float b) { a = a * b; }
