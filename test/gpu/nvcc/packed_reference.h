// What each packed-integer intrinsic means in one lane, and the operands to try. The lit suite
// runs this on the host too.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define DEVICE __device__ __forceinline__
#else
#define DEVICE inline
#endif

template <class Lane> DEVICE int saturate(int v) {
  const int values = 1 << 8 * sizeof(Lane);
  const int least = Lane(-1) < 0 ? -values / 2 : 0, greatest = least + values - 1;
  return v < least ? least : v > greatest ? greatest : v;
}

DEVICE int magnitude(int v) { return v < 0 ? -v : v; }

template <class Lane, class Meaning>
DEVICE unsigned by_lane(unsigned a, unsigned b, bool summed, Meaning meaning) {
  const int bits = 8 * sizeof(Lane);
  unsigned result = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    const unsigned v = meaning(Lane(a >> shift), Lane(b >> shift));
    result += summed ? v : (v & ((1u << bits) - 1)) << shift;
  }
  return result;
}

/// Calls `wrong` for each function that differs from its meaning, with a number below
/// `function_count`.
template <class Wrong> DEVICE void check_all(unsigned a, unsigned b, Wrong wrong) {
  int number = 0;
#define WIDTH(function, arguments, Type, summed, meaning)                                          \
  {                                                                                                \
    using Lane = Type;                                                                             \
    const unsigned got = function arguments;                                                       \
    const unsigned expected = by_lane<Lane>(a, b, summed, [](int x, int y) { return meaning; });   \
    if (got != expected) wrong(number, #function, a, b, got, expected);                            \
    ++number;                                                                                      \
  }
#define BOTH(name, arguments, sign, summed, meaning)                                               \
  WIDTH(__v##name##2, arguments, sign##16_t, summed, meaning)                                      \
  WIDTH(__v##name##4, arguments, sign##8_t, summed, meaning)
#define UNARY(name, meaning) BOTH(name, (a), int, false, meaning)
#define BINARY(name, sign, meaning) BOTH(name, (a, b), sign, false, meaning)
#define EITHER_SIGN(name, meaning) BINARY(name##s, int, meaning) BINARY(name##u, uint, meaning)
#define ORDER(name, op) EITHER_SIGN(cmp##name, -(x op y)) EITHER_SIGN(set##name, x op y)
  UNARY(abs, magnitude(x));
  UNARY(absss, saturate<Lane>(magnitude(x)));
  UNARY(neg, -x);
  UNARY(negss, saturate<Lane>(-x));
  BINARY(add, uint, x + y);
  BINARY(addss, int, saturate<Lane>(x + y));
  BINARY(addus, uint, saturate<Lane>(x + y));
  BINARY(sub, uint, x - y);
  BINARY(subss, int, saturate<Lane>(x - y));
  BINARY(subus, uint, saturate<Lane>(x - y));
  BINARY(haddu, uint, (x + y) / 2);
  EITHER_SIGN(avg, (x + y + (x + y < 0 ? -1 : 1)) / 2);
  EITHER_SIGN(max, x > y ? x : y);
  EITHER_SIGN(min, x < y ? x : y);
  EITHER_SIGN(absdiff, magnitude(x - y));
  BOTH(sads, (a, b), int, true, magnitude(x - y));
  BOTH(sadu, (a, b), uint, true, magnitude(x - y));
  BINARY(cmpeq, uint, -(x == y));
  BINARY(cmpne, uint, -(x != y));
  BINARY(seteq, uint, x == y);
  BINARY(setne, uint, x != y);
  ORDER(gt, >);
  ORDER(ge, >=);
  ORDER(lt, <);
  ORDER(le, <=);
}
constexpr int function_count = 82;

constexpr unsigned byte_cases = 1 << 22, edge_cases = 1 << 16, random_cases = 1 << 20;
constexpr unsigned case_count = byte_cases + edge_cases + random_cases;

DEVICE unsigned scramble(unsigned v) {
  v = (v ^ v >> 16) * 2654435761u;
  v = (v ^ v >> 15) * 2246822519u;
  return v ^ v >> 13;
}

/// One of 0, 0x7f, 0x80 and 0xff, which start or pass on a carry or a borrow, around a byte.
DEVICE unsigned among_neighbours(unsigned byte, unsigned lane, unsigned neighbour) {
  const unsigned others = (0xff807f00u >> 8 * neighbour & 0xff) * 0x01010101u;
  return (others & ~(0xffu << 8 * lane)) | byte << 8 * lane;
}

/// One of the four values around each of 0, 0x4000, 0x8000 and 0xc000.
DEVICE unsigned edge(unsigned i) { return ((i & 12) * 0x1000 + (i & 3) - 2) & 0xffff; }

DEVICE void operands(unsigned i, unsigned &a, unsigned &b) {
  if (i < byte_cases) {
    a = among_neighbours(i & 0xff, i >> 16 & 3, i >> 18 & 3);
    b = among_neighbours(i >> 8 & 0xff, i >> 16 & 3, i >> 20 & 3);
  } else if (i < byte_cases + edge_cases) {
    a = edge(i) | edge(i >> 4) << 16;
    b = edge(i >> 8) | edge(i >> 12) << 16;
  } else {
    // Every other pair differs in two bits at most, so that lanes are equal or close.
    const unsigned r = scramble(~i);
    a = scramble(i);
    b = i & 1 ? r : a ^ 1u << (r & 31) ^ 1u << (r >> 27);
  }
}
