//===- ptxguard_cupy_axes.h - Marks the indices of CuPy's arrays ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The Python package includes this after CuPy's headers, and wraps the arrays
// of generated kernels in these types.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CUPY_AXES_H
#define PTXGUARD_CUPY_AXES_H

#include <initializer_list>
#include <utility>

extern "C" __device__ inline long long
__ptxguard_index(long long index, long long extent, int axis, const void *array,
                 int wraps) {
  return index;
}

// What is inlined from a function without lines has the line of its call.
#define __PTXGUARD_WRAPPER __device__ __attribute__((always_inline, nodebug))

namespace __ptxguard {
template <int axis, class Array>
__PTXGUARD_WRAPPER ptrdiff_t strideOf(const Array &array) {
  return Array::c_contiguous && axis + 1 == Array::ndim ? sizeof array[0]
                                                        : array.strides()[axis];
}

// Marks are followed before loops are unrolled, and CuPy's subscripts have
// loops. So the addresses are computed here.
template <class Array, size_t... axis, class... Int>
__PTXGUARD_WRAPPER char *addressOf(const Array &array,
                                   std::index_sequence<axis...>, Int... index) {
  using Offset =
      std::conditional_t<Array::ndim == 1, ptrdiff_t, typename Array::index_t>;
  char *first = *reinterpret_cast<char *const *>(&array);
  return (
      first + ... +
      (Offset(strideOf<axis>(array)) *
       Offset(__ptxguard_index(index, array.shape()[axis], axis, first, 0))));
}

template <class Array, class Int, size_t... axis>
__PTXGUARD_WRAPPER auto &at(Array &array, const Int *index,
                            std::index_sequence<axis...> axes) {
  return *reinterpret_cast<decltype(&array[0])>(
      addressOf(array, axes, index[axis]...));
}

// A single index counts elements. Only in a contiguous array does its address
// show that it is too large.
template <class Array>
__PTXGUARD_WRAPPER auto &atFlat(Array &array, ptrdiff_t flat) {
  if constexpr (Array::c_contiguous) {
    return array[flat];
  } else {
    using Index = typename Array::index_t;
    Index index[Array::ndim] = {Index(flat)};
    for (int axis = Array::ndim - 1; axis > 0; --axis) {
      index[axis] = index[0] % Index(array.shape()[axis]);
      index[0] /= Index(array.shape()[axis]);
    }
    return at(array, index, std::make_index_sequence<Array::ndim>());
  }
}

template <class Array> struct Raw : Array {
  using Array::operator[];
  using Axes = std::make_index_sequence<Array::ndim>;
  __PTXGUARD_WRAPPER auto &operator[](ptrdiff_t flat) {
    return atFlat<Array>(*this, flat);
  }
  __PTXGUARD_WRAPPER auto &operator[](ptrdiff_t flat) const {
    return atFlat<const Array>(*this, flat);
  }
  template <class Int>
  __PTXGUARD_WRAPPER decltype(auto)
  operator[](const Int (&index)[Array::ndim]) {
    return at<Array>(*this, index, Axes());
  }
  template <class Int>
  __PTXGUARD_WRAPPER decltype(auto)
  operator[](const Int (&index)[Array::ndim]) const {
    return at<const Array>(*this, index, Axes());
  }
  template <class Int>
  __PTXGUARD_WRAPPER decltype(auto)
  operator[](std::initializer_list<Int> index) {
    return at<Array>(*this, index.begin(), Axes());
  }
  template <class Int>
  __PTXGUARD_WRAPPER decltype(auto)
  operator[](std::initializer_list<Int> index) const {
    return at<const Array>(*this, index.begin(), Axes());
  }
};

#ifdef CUPY_JIT_MODE
template <class Array, class Tuple, size_t... axis>
__PTXGUARD_WRAPPER char *addressOfTuple(const Array &array, const Tuple &index,
                                        std::index_sequence<axis...> axes) {
  return addressOf(array, axes, STD::get<axis>(index)...);
}

/// The last axes of \p array, starting at \p first.
template <class View, class Array, size_t... axis>
__PTXGUARD_WRAPPER View viewOf(const Array &array, char *first,
                               std::index_sequence<axis...>) {
  constexpr int skipped = Array::ndim - View::ndim;
  struct {
    char *first;
    ptrdiff_t size, shape[View::ndim], strides[View::ndim];
  } fields = {first,
              (... * array.shape()[skipped + axis]),
              {array.shape()[skipped + axis]...},
              {array.strides()[skipped + axis]...}};
  return __builtin_bit_cast(View, fields);
}

// Has the members by which cupyx.jit subscripts an array.
template <class Array> struct Subscripted : Array {
  template <int count> using Axes = std::make_index_sequence<count>;

  __PTXGUARD_WRAPPER auto &operator[](long long index) {
    return at<Array>(*this, &index, Axes<1>());
  }
  template <class Tuple>
  __PTXGUARD_WRAPPER auto &_indexing(const Tuple &index) {
    return *reinterpret_cast<decltype(&Array::operator[](0))>(
        addressOfTuple<Array>(*this, index, Axes<Array::ndim>()));
  }
  __PTXGUARD_WRAPPER auto _slicing(long long index) {
    using View = decltype(Array::_slicing(0));
    return viewOf<View, Array>(*this, addressOf<Array>(*this, Axes<1>(), index),
                               Axes<View::ndim>());
  }
  template <class Tuple, int count>
  __PTXGUARD_WRAPPER auto _slicing(const Tuple &index, Dim<count> dim) {
    using View = decltype(Array::_slicing(index, dim));
    return viewOf<View, Array>(
        *this, addressOfTuple<Array>(*this, index, Axes<count>()),
        Axes<View::ndim>());
  }
};

// An object that held the array's address would keep a view out of registers.
template <class Array>
__PTXGUARD_WRAPPER auto &subscripted(const Array &array) {
  return reinterpret_cast<Subscripted<Array> &>(const_cast<Array &>(array));
}
#endif
} // namespace __ptxguard

#undef __PTXGUARD_WRAPPER

#endif // PTXGUARD_CUPY_AXES_H
