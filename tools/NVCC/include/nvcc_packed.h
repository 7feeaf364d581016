//===- nvcc_packed.h - __vadd4, __vmaxs2 and their kin --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang's use PTX's video instructions, which ptxas emulates a lane at a time.
// These work on the whole word, and let no carry cross from lane to lane. GPUs
// do have the unsigned vabsdiff4, so __vabsdiffu4 and __vsadu4 stay clang's.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_PACKED_H
#define PTXGUARD_NVCC_PACKED_H

#pragma clang system_header

#define __PTXGUARD_WORD __PTXGUARD_INLINE __device__ unsigned

template <int _Bits> struct __ptxguard_lanes {
  typedef unsigned _Word;
  typedef unsigned short _Halves __attribute__((vector_size(4)));
  typedef short _SignedHalves __attribute__((vector_size(4)));

  static const _Word __low = _Bits == 8 ? 0x01010101 : 0x00010001;
  static const _Word __top = __low << (_Bits - 1);
#if __CUDA_ARCH__ >= 900
  static const bool __native = _Bits == 16; // add, min and max of 16x2
#else
  static const bool __native = false;
#endif

  /// Hides a value from LLVM, whose canonical forms leave ptxas less to fuse
  /// into lop3 and into an addition with a shift.
  __PTXGUARD_WORD __opaque(_Word __x) {
    __asm__("" : "+r"(__x));
    return __x;
  }
  /// Fills each lane with its top bit, as prmt does for a selector of 8 or
  /// more.
  __PTXGUARD_WORD __mask(_Word __x) {
    return __nvvm_prmt(__x, 0, _Bits == 8 ? 0xba98 : 0xbb99);
  }
  __PTXGUARD_WORD __select(_Word __condition, _Word __a, _Word __b) {
    return __b ^ (__mask(__condition) & (__a ^ __b));
  }

  __PTXGUARD_WORD __add(_Word __a, _Word __b) {
    if (__native)
      return _Word(_Halves(__a) + _Halves(__b));
    if (_Bits == 16)
      return __a + __b - ((__a ^ __b ^ (__a + __b)) & 0x10000);
    return ((__a & ~__top) + (__b & ~__top)) ^ ((__a ^ __b) & __top);
  }
  __PTXGUARD_WORD __sub(_Word __a, _Word __b) {
#ifdef __NVPTX__
    // PTX has no sub.s16x2, but ptxas makes one instruction of this.
    if (__native) {
      __asm__("{ .reg .b16 x, y; .reg .b32 n; mov.b32 {x, y}, %1; "
              "neg.s16 x, x; neg.s16 y, y; mov.b32 n, {x, y}; "
              "add.s16x2 %0, %0, n; }"
              : "+r"(__a)
              : "r"(__b));
      return __a;
    }
#endif
    if (_Bits == 16)
      return __a - __b + ((__a ^ __b ^ (__a - __b)) & 0x10000);
    return ((__a | __top) - (__b & ~__top)) ^ (~(__a ^ __b) & __top);
  }
  __PTXGUARD_WORD __neg(_Word __a) {
    return __native ? __add(~__a, __low) : __sub(0, __a);
  }
  __PTXGUARD_WORD __halve(_Word __x) { return __opaque(__x & ~__low) >> 1; }
  __PTXGUARD_WORD __haddu(_Word __a, _Word __b) {
    return (__a & __b) + __halve(__a ^ __b);
  }

  // A comparison answers in the top bit of each lane. Flipping the top bits of
  // its operands turns signed order into unsigned order.
  __PTXGUARD_WORD __ne(_Word __a, _Word __b) {
    return (((__a ^ __b) & ~__top) + ~__top) | (__opaque(__a) ^ __b);
  }
  __PTXGUARD_WORD __gtu(_Word __a, _Word __b) { return __haddu(__a, ~__b); }
  __PTXGUARD_WORD __gts(_Word __a, _Word __b) {
    _Word __flip = __opaque(__top);
    return ((__a ^ __flip) & ~(__b ^ __flip)) + __halve(~(__a ^ __b));
  }

#define __PTXGUARD_EXTREMUM(Name, Builtin, Vector, Condition)                  \
  __PTXGUARD_WORD Name(_Word __a, _Word __b) {                                 \
    if (__native)                                                              \
      return _Word(Builtin(Vector(__a), Vector(__b)));                         \
    return __select(Condition, __a, __b);                                      \
  }
  __PTXGUARD_EXTREMUM(__maxu, __builtin_elementwise_max, _Halves,
                      __gtu(__a, __b))
  __PTXGUARD_EXTREMUM(__minu, __builtin_elementwise_min, _Halves,
                      __gtu(__b, __a))
  __PTXGUARD_EXTREMUM(__maxs, __builtin_elementwise_max, _SignedHalves,
                      __gts(__a, __b))
  __PTXGUARD_EXTREMUM(__mins, __builtin_elementwise_min, _SignedHalves,
                      __gts(__b, __a))
#undef __PTXGUARD_EXTREMUM

  __PTXGUARD_WORD __absdiffu(_Word __a, _Word __b) {
    if (_Bits == 8)
      return __vabsdiffu4(__a, __b);
    if (__native)
      return __maxu(__a, __b) - __minu(__a, __b);
    _Word __swap = __mask(__gtu(__b, __a)); // ~a - ~b is b - a.
    return (__a ^ __swap) - (__b ^ __swap);
  }
  __PTXGUARD_WORD __sadu(_Word __a, _Word __b) {
    if (_Bits == 8)
      return __vsadu4(__a, __b);
    _Word __d = __absdiffu(__a, __b);
    return (__d & 0xffff) + (__d >> 16);
  }
  __PTXGUARD_WORD __abs(_Word __a) {
    if (_Bits == 8)
      return __absdiffu(__a ^ __top, __top);
    return (__a ^ __mask(__a)) + (__mask(__a) & __low);
  }

  /// Replaces the lanes of \p __r that overflowed by the limit of \p __a's
  /// sign.
  __PTXGUARD_WORD __saturate(_Word __r, _Word __overflow, _Word __a) {
    return __select(__overflow, __mask(__a) ^ ~__top, __r);
  }
  __PTXGUARD_WORD __addss(_Word __a, _Word __b) {
    _Word __r = __add(__a, __b);
    return __saturate(__r, (__a ^ __r) & ~(__a ^ __b), __a);
  }
  __PTXGUARD_WORD __subss(_Word __a, _Word __b) {
    _Word __r = __sub(__a, __b);
    return __saturate(__r, (__a ^ __r) & (__a ^ __b), __a);
  }
  // Only the least value overflows in these two, and its complement is the
  // greatest.
  __PTXGUARD_WORD __absss(_Word __a) { return __abs(__a) ^ __mask(__abs(__a)); }
  __PTXGUARD_WORD __negss(_Word __a) {
    _Word __r = __neg(__a);
    return __r ^ __mask(__r & __a);
  }
  /// Rounds away from zero: down, and then up again unless that is negative.
  __PTXGUARD_WORD __avgs(_Word __a, _Word __b) {
    _Word __biased = __haddu(__a ^ __top, __b ^ __top);
    return (__biased + (__mask(__biased) & (__a ^ __b) & __low)) ^ __top;
  }
};

#define __PTXGUARD_WIDTH(Name, Bits, Parameters, Value)                        \
  __PTXGUARD_WORD Name Parameters {                                            \
    typedef __ptxguard_lanes<Bits> _L;                                         \
    return Value;                                                              \
  }
#define __PTXGUARD_UNARY(Name, Value)                                          \
  __PTXGUARD_WIDTH(Name##2, 16, (unsigned __a), Value)                         \
  __PTXGUARD_WIDTH(Name##4, 8, (unsigned __a), Value)
#define __PTXGUARD_BINARY(Name, Value)                                         \
  __PTXGUARD_WIDTH(Name##2, 16, (unsigned __a, unsigned __b), Value)           \
  __PTXGUARD_WIDTH(Name##4, 8, (unsigned __a, unsigned __b), Value)
#define __PTXGUARD_COMPARISON(Mask, Flag, Value)                               \
  __PTXGUARD_BINARY(Mask, Value)                                               \
  __PTXGUARD_BINARY(Flag, (Value) & _L::__low)

__PTXGUARD_UNARY(__vabs, _L::__abs(__a))
__PTXGUARD_UNARY(__vabsss, _L::__absss(__a))
__PTXGUARD_UNARY(__vneg, _L::__neg(__a))
__PTXGUARD_UNARY(__vnegss, _L::__negss(__a))
__PTXGUARD_BINARY(__vadd, _L::__add(__a, __b))
__PTXGUARD_BINARY(__vaddss, _L::__addss(__a, __b))
__PTXGUARD_BINARY(__vaddus, _L::__minu(__a, ~__b) + __b)
__PTXGUARD_BINARY(__vsub, _L::__sub(__a, __b))
__PTXGUARD_BINARY(__vsubss, _L::__subss(__a, __b))
__PTXGUARD_BINARY(__vsubus, _L::__maxu(__a, __b) - __b)
__PTXGUARD_BINARY(__vavgs, _L::__avgs(__a, __b))
__PTXGUARD_BINARY(__vavgu, (__a | __b) - _L::__halve(__a ^ __b))
__PTXGUARD_BINARY(__vhaddu, _L::__haddu(__a, __b))
__PTXGUARD_BINARY(__vmaxs, _L::__maxs(__a, __b))
__PTXGUARD_BINARY(__vmaxu, _L::__maxu(__a, __b))
__PTXGUARD_BINARY(__vmins, _L::__mins(__a, __b))
__PTXGUARD_BINARY(__vminu, _L::__minu(__a, __b))
__PTXGUARD_BINARY(__vabsdiffs, _L::__absdiffu(__a ^ _L::__top, __b ^ _L::__top))
__PTXGUARD_BINARY(__vsads, _L::__sadu(__a ^ _L::__top, __b ^ _L::__top))
__PTXGUARD_WIDTH(__vabsdiffu2, 16, (unsigned __a, unsigned __b),
                 _L::__absdiffu(__a, __b))
__PTXGUARD_WIDTH(__vsadu2, 16, (unsigned __a, unsigned __b),
                 _L::__sadu(__a, __b))
__PTXGUARD_COMPARISON(__vcmpeq, __vseteq, ~_L::__mask(_L::__ne(__a, __b)))
__PTXGUARD_COMPARISON(__vcmpne, __vsetne, _L::__mask(_L::__ne(__a, __b)))
__PTXGUARD_COMPARISON(__vcmpgts, __vsetgts, _L::__mask(_L::__gts(__a, __b)))
__PTXGUARD_COMPARISON(__vcmpgtu, __vsetgtu, _L::__mask(_L::__gtu(__a, __b)))
__PTXGUARD_COMPARISON(__vcmplts, __vsetlts, _L::__mask(_L::__gts(__b, __a)))
__PTXGUARD_COMPARISON(__vcmpltu, __vsetltu, _L::__mask(_L::__gtu(__b, __a)))
__PTXGUARD_COMPARISON(__vcmpges, __vsetges, ~_L::__mask(_L::__gts(__b, __a)))
__PTXGUARD_COMPARISON(__vcmpgeu, __vsetgeu, ~_L::__mask(_L::__gtu(__b, __a)))
__PTXGUARD_COMPARISON(__vcmples, __vsetles, ~_L::__mask(_L::__gts(__a, __b)))
__PTXGUARD_COMPARISON(__vcmpleu, __vsetleu, ~_L::__mask(_L::__gtu(__a, __b)))

#undef __PTXGUARD_COMPARISON
#undef __PTXGUARD_BINARY
#undef __PTXGUARD_UNARY
#undef __PTXGUARD_WIDTH
#undef __PTXGUARD_WORD

#endif // PTXGUARD_NVCC_PACKED_H
