//===- ptxguard.h - The C API ---------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Compiles LLVM IR to guarded PTX, and launches its kernels with bounds. Link
// with -lptxguard-c. The library holds its own LLVM and exports none of it. It
// loads the CUDA driver only when a kernel is opened.
//
// Every function may be called from any thread. None prints or ends the
// process. Strings are UTF-8, and those that the library returns are never
// null. The library copies what it keeps of its arguments.
//
// Set the `struct_size` of a struct that has one to its sizeof, and zero what
// you do not use. Later versions may add members at the end, for which zero
// will mean what is done now.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_PTXGUARD_H
#define PTXGUARD_PTXGUARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PTXGUARD_API __attribute__((visibility("default")))

// NOLINTBEGIN(readability-identifier-naming)

typedef enum ptxguard_status {
  PTXGUARD_SUCCESS = 0,
  /// A null pointer, or an option with an unknown name or value.
  PTXGUARD_INVALID_ARGUMENT = 1,
  /// An input is not valid IR for nvptx64, or the inputs do not link.
  PTXGUARD_INVALID_INPUT = 2,
  /// A diagnostic is an error.
  PTXGUARD_COMPILE_ERROR = 3,
  /// LLVM gave up or crashed. The memory of that compilation is lost.
  PTXGUARD_INTERNAL_ERROR = 4
} ptxguard_status;

/// The version of the library, as "MAJOR.MINOR.PATCH".
PTXGUARD_API const char *ptxguard_version(void);

typedef struct ptxguard_field {
  const char *key;
  const char *value;
} ptxguard_field;

/// How a language differs from CUDA C++, so that messages suit its users.
typedef struct ptxguard_front_end {
  size_t struct_size;
  /// Folders of code that is not the user's. A finding or fault there is placed
  /// at the user's line that leads to it. A relative folder may lie anywhere.
  const char *const *library_paths;
  size_t library_path_count;
  /// Parts of advice, by the keys of Terms.def.
  const ptxguard_field *terms;
  size_t term_count;
  /// What the user calls functions, variables and parameters, by their names in
  /// the IR. When compiling, "%0" is a kernel's first parameter if that has
  /// none.
  const ptxguard_field *names;
  size_t name_count;
  /// How many parameters a kernel has before and after those of the user.
  unsigned hidden_first, hidden_last;
  /// The index of the first element, block and thread: 0 or 1.
  int index_base;
  /// 1 if the first index varies fastest in an array without strides.
  int column_major;
  /// 1 if a message gives the number of an array argument beside its name.
  size_t numbers_arguments;
  /// For a language of tiles, whose users know programs and masks but no
  /// threads: how many blocks along x make one program. Else 0.
  size_t blocks_per_program;
} ptxguard_front_end;

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

/// One module: textual IR or bitcode of LLVM 7 to 22, of at most 256 MiB. Text
/// may have the floating-point literals of LLVM 23.
typedef struct ptxguard_input {
  /// What messages call it. May be null.
  const char *name;
  const void *data;
  size_t size;
} ptxguard_input;

typedef enum ptxguard_severity {
  PTXGUARD_ERROR = 0,
  PTXGUARD_WARNING = 1,
  /// Belongs to the last diagnostic before it that is no note.
  PTXGUARD_NOTE = 2,
  PTXGUARD_REMARK = 3
} ptxguard_severity;

/// Later versions may add members at the end.
typedef struct ptxguard_diagnostic {
  ptxguard_severity severity;
  /// The NAME of `[ptxguard-NAME]`, or `PASS/NAME` for a remark. May be empty.
  /// The note "static-pool" does not concern a caller of ptxguard_launch().
  const char *name;
  const char *message;
  /// The source file. If no line is known, the input's name, or empty in a
  /// note.
  const char *file;
  /// From 1, or 0 if unknown.
  unsigned line, column;
  /// The demangled name of the function concerned. May be empty.
  const char *function;
  /// The named values of a remark, such as the object that was moved.
  const ptxguard_field *fields;
  size_t field_count;
} ptxguard_diagnostic;

/// What a compilation produced. It owns every pointer obtained from it.
typedef struct ptxguard_result ptxguard_result;

/// Links the inputs and libdevice, guards, optimises and generates PTX.
///
/// Each option is "NAME=VALUE". The options of the passes are accepted, and:
///
///   arch         sm_90 and the like; default: the one recorded in the input
///   ptx          the PTX ISA version, such as 8.5; default: the one recorded
///                in the input, else the first from 8.0 that has `arch`
///   opt-level    0 to 3; default 3
///   optimize     off leaves opt-level to the back end alone, for IR that has
///                been optimised; default on
///   emit         ptx (default), ir, bitcode or none
///   libdevice    the path of libdevice.10.bc; default: the toolkit's
///   relocatable  on keeps device functions visible to other PTX; default off
///   remarks      on adds what the passes did to the diagnostics; default off
///   ftz, prec-div, prec-sqrt, fma
///                as in libNVVM; defaults off, on, on, on. fma=marked fuses
///                only where the IR allows it, as llc does
///
/// Unless \p result is null, it is set whatever the status, and is to be freed
/// with ptxguard_result_free(). After a failure it holds at least one error.
PTXGUARD_API ptxguard_status ptxguard_compile(const ptxguard_input *inputs,
                                              size_t input_count,
                                              const char *const *options,
                                              size_t option_count,
                                              ptxguard_result **result);

/// The same, with diagnostics for the users of \p front_end, which may be null.
PTXGUARD_API ptxguard_status ptxguard_compile_for(
    const ptxguard_front_end *front_end, const ptxguard_input *inputs,
    size_t input_count, const char *const *options, size_t option_count,
    ptxguard_result **result);

/// 1 if \p name is one of the options listed above, and else 0. A front end
/// that sets those itself can so keep its users to the options of the passes.
PTXGUARD_API int ptxguard_is_compiler_option(const char *name);

/// The output, which is empty after a failure. A zero byte follows it, and is
/// not counted in \p size, which may be null.
PTXGUARD_API const char *ptxguard_result_output(const ptxguard_result *result,
                                                size_t *size);

/// The diagnostic at \p index, or null past the last.
PTXGUARD_API const ptxguard_diagnostic *
ptxguard_result_diagnostic(const ptxguard_result *result, size_t index);

/// All diagnostics as a compiler prints them, one a line.
PTXGUARD_API const char *ptxguard_result_log(const ptxguard_result *result);

PTXGUARD_API void ptxguard_result_free(ptxguard_result *result);

//===----------------------------------------------------------------------===//
// Launching
//
// Guarded PTX runs under cuLaunchKernel, where it checks shared, local and
// constant memory and prints its own report. Launched through these functions,
// it also checks the buffers that it is given, and its faults come back as
// data.
//
// A fault stops only the threads that meet it, and the context stays usable,
// unless PTXGUARD_OPTIONS has halt_on_error=1 or the fault says otherwise.
//===----------------------------------------------------------------------===//

/// A CUresult of the driver API. For any but 0, see ptxguard_last_error().
typedef int ptxguard_curesult;

/// Why this thread's last failing call in this section failed.
PTXGUARD_API const char *ptxguard_last_error(void);

/// Reads PTXGUARD_OPTIONS and the suppressions that it names, and fails if they
/// are bad. This needs no driver. Opening the first kernel does it too, unless
/// the variable is as it was, and after that the options do not change.
PTXGUARD_API ptxguard_curesult ptxguard_read_options(void);

typedef struct ptxguard_kernel ptxguard_kernel;

/// Prepares \p function, a CUfunction of the current context. From then on, all
/// kernels of its module leave their faults for ptxguard_take_fault().
PTXGUARD_API ptxguard_curesult ptxguard_kernel_open(void *function,
                                                    ptxguard_kernel **kernel);

/// The same, with faults for the users of \p front_end, which may be null.
PTXGUARD_API ptxguard_curesult
ptxguard_kernel_open_for(const ptxguard_front_end *front_end, void *function,
                         ptxguard_kernel **kernel);

/// A kernel may be closed before or after its module is unloaded.
PTXGUARD_API void ptxguard_kernel_close(ptxguard_kernel *kernel);

/// Lowers \p blocks, the driver's count of resident blocks on a multiprocessor,
/// to what the kernel reaches with its checks. A cooperative grid that is
/// larger runs without them.
PTXGUARD_API ptxguard_curesult ptxguard_limit_occupancy(ptxguard_kernel *kernel,
                                                        int threads,
                                                        size_t shared_bytes,
                                                        int *blocks);

/// Laid out as CUlaunchConfig is.
typedef struct ptxguard_launch_config {
  unsigned grid[3], block[3];
  unsigned shared_bytes;
  /// A CUstream.
  void *stream;
  /// An array of CUlaunchAttribute.
  const void *attributes;
  unsigned attribute_count;
} ptxguard_launch_config;

/// The bytes that a kernel may reach through one pointer.
typedef struct ptxguard_bounds {
  /// The index of the parameter that holds the pointer.
  uint32_t parameter;
  /// Where the pointer lies in that parameter, if it is a struct; else 0.
  uint32_t offset;
  uint64_t begin, size;
} ptxguard_bounds;

/// The checks that a launch had to do without.
enum {
  /// Those of all buffers: only the plain kernel could start in this shape.
  PTXGUARD_LOST_BUFFERS = 1,
  /// Those of pointers that the kernel loads from memory: the device had no
  /// room for the table of allocations.
  PTXGUARD_LOST_LOADED_POINTERS = 2,
  /// Those for races, of a kernel that was compiled with `races=on`.
  PTXGUARD_LOST_RACES = 3,
  /// That of a recursive kernel's stack: the device had no memory for more.
  PTXGUARD_LOST_STACK = 4,
  /// None, but the library had to opt in to the launch's shared memory. This is
  /// given once for a kernel.
  PTXGUARD_OPTED_IN = 5
};

/// Launches as cuLaunchKernelEx does. A pointer that \p bounds does not list
/// gets the bounds of its allocation.
///
/// \p lost_checks may be null. It is set to one of the values above, or to 0.
PTXGUARD_API ptxguard_curesult
ptxguard_launch(ptxguard_kernel *kernel, const ptxguard_launch_config *config,
                void **parameters, const ptxguard_bounds *bounds,
                size_t bound_count, int *lost_checks);

/// Which checks this thread's last launch that lost any had to do without, and
/// why, as a sentence for the user.
PTXGUARD_API const char *ptxguard_last_loss(void);

/// An array that a kernel is given. Its bounds run from its lowest byte to its
/// highest.
typedef struct ptxguard_array {
  size_t struct_size;
  /// Null for the parameter's name in the IR.
  const char *name;
  /// Which pointer is the array's, as in ptxguard_bounds.
  uint32_t parameter, offset;
  /// Its place among the user's arguments, from 1. Leave it 0 if each argument
  /// is one parameter.
  uint32_t argument;
  /// At most 64. With 0, the array is element_size plain bytes.
  uint32_t rank;
  /// The address of the first element.
  uint64_t data;
  uint64_t element_size;
  /// An extent may be 0.
  const int64_t *shape;
  /// In bytes, and of any sign. Null if the elements are contiguous.
  const int64_t *strides;
  /// If the user has passed a view of this array, the shape of that. A fault in
  /// an index that is marked as a view's then has the view's shape and element.
  const int64_t *view_shape;
  size_t view_rank;
} ptxguard_array;

/// Launches as ptxguard_launch() does, with the bounds of \p arrays. A fault in
/// one of them then has its element.
PTXGUARD_API ptxguard_curesult ptxguard_launch_arrays(
    ptxguard_kernel *kernel, const ptxguard_launch_config *config,
    void **parameters, const ptxguard_array *arrays, size_t array_count,
    int *lost_checks);

typedef enum ptxguard_frame_role {
  /// The first such frame is the place of the fault.
  PTXGUARD_FRAME_USER = 0,
  PTXGUARD_FRAME_LIBRARY = 1,
  /// No call, but an access that the optimiser merged with this one.
  PTXGUARD_FRAME_MERGED = 2,
  /// No call, but the access through a view whose own index is at fault.
  PTXGUARD_FRAME_ACCESS = 3
} ptxguard_frame_role;

/// A place in the source. This struct will not grow.
typedef struct ptxguard_frame {
  /// The function that the place is in. May be empty.
  const char *function;
  const char *file;
  /// From 1, or 0 if unknown.
  unsigned line, column;
  ptxguard_frame_role role;
} ptxguard_frame;

/// A line of the host's source that launches kernels. Equal arguments give the
/// same site, which is never freed. Null if \p file is.
PTXGUARD_API const ptxguard_frame *ptxguard_launch_site(const char *file,
                                                        unsigned line);

/// Launches as ptxguard_launch_arrays() does. A fault then names \p site, which
/// is from ptxguard_launch_site(), or null if it is not known.
PTXGUARD_API ptxguard_curesult ptxguard_launch_from(
    const ptxguard_frame *site, ptxguard_kernel *kernel,
    const ptxguard_launch_config *config, void **parameters,
    const ptxguard_array *arrays, size_t array_count, int *lost_checks);

/// The first fault at one place in the source. It owns all that it points to.
/// Later versions may add members at the end, and values to the lists below.
typedef struct ptxguard_fault {
  /// The whole report, in lines, as a CUDA C++ program prints it.
  const char *report;
  /// "out-of-bounds", "use-after-free", "host-pointer", "null-pointer",
  /// "misaligned", "race" or "stack-overflow"
  const char *cause;
  /// "global", "shared", "local" or "constant"
  const char *space;
  /// "read", "write", "atomic" or, for a view or a whole array that the
  /// language has refused, "use"
  const char *kind;
  /// Empty, with a line of 0, without line tables.
  const char *file;
  unsigned line, column;
  const char *function;
  /// A phrase such as "shared array 'tile'".
  const char *object;
  /// The likely mistake. May be empty.
  const char *help;
  /// The index of the kernel parameter that points to the object, or -1.
  int parameter;
  /// 1 if the whole kernel had to be stopped, which ends its context.
  int context_lost;
  /// The size of the access.
  uint64_t bytes;
  /// Out of bounds: where the access starts in the object, and the object's
  /// size. With an `axis`, both are 0 unless there is an `index`. A
  /// race has them too, and so has a misaligned access of a known object.
  int64_t offset;
  uint64_t size;
  /// Any other cause: the address that it would have reached.
  uint64_t address;
  unsigned block[3], thread[3];
  unsigned grid_dim[3], block_dim[3];
  unsigned shared_bytes;

  /// The report as the text of an exception, for the kernel's front end.
  const char *message;
  /// "argument", "argument-field", "by-value-argument", "array", "variable",
  /// "dynamic-shared", "malloc", "loaded", "stack" or, if nothing is known,
  /// "buffer"
  const char *object_kind;
  /// Of the variable or argument. May be empty.
  const char *name;
  /// The object's place among the user's arguments, from 1. It is 0 for a
  /// hidden argument, and for an object that is no argument.
  unsigned argument;
  /// Where the pointer of an "argument-field" lies in its parameter.
  unsigned field_offset;
  /// Where a "loaded" pointer was read, or "malloc" was called.
  ptxguard_frame origin;
  /// The access, then the inlined calls around it. None without line tables.
  const ptxguard_frame *frames;
  size_t frame_count;
  /// What `help` says: "no-dynamic-shared", "shared-size-in-elements",
  /// "too-little-shared", "negative-index", "spare-threads",
  /// "size-in-elements", "straddles-end", "freed", "host-memory",
  /// "null-pointer", "index-overflow", "sentinel", "add-mask",
  /// "misaligned-pointer", "misaligned-offset", "misaligned-object",
  /// "bulk-size", "matrix-stride", "add-barrier", "one-writer",
  /// "wait-for-copy", "stack-overflow", or empty
  const char *advice;
  /// The object as it was described, or null. It has strides, and no `data`.
  const ptxguard_array *array;
  /// The element that was reached, from the front end's index_base, or null if
  /// there is no array or the access falls between its elements. Without an
  /// `axis`, only the one with the longest stride is out of range.
  const int64_t *index;
  /// 1 if there is no `array` because launches that describe it differently
  /// could each have made this fault.
  int is_ambiguous;

  /// The axis of a marked index that is out of bounds, from 0; else -1.
  int axis;
  /// That index as the user wrote it, and the extent of its axis.
  int64_t axis_index;
  uint64_t axis_size;
  /// 1 if that is a single index over all elements. Its `axis` is then 0.
  int is_linear;

  /// The line that launched the kernel, or each of those whose launches could
  /// have made this fault. None unless all are known.
  const ptxguard_frame *launch_sites;
  size_t launch_site_count;

  /// For a misaligned access, the alignment that it needs, and how far past a
  /// multiple of that it lies: 0 if the size of a bulk copy is at fault.
  unsigned alignment, misalignment;

  /// For a race, the `kind`, `frames` and `thread` of the other access. For
  /// any other cause the kind is empty.
  const char *other_kind;
  const ptxguard_frame *other_frames;
  size_t other_frame_count;
  unsigned other_thread[3];

  /// How many calls deep a "stack-overflow" is, or 0 if that is not known.
  uint64_t depth;
} ptxguard_fault;

/// Takes the oldest fault of any context, or returns null. It does not wait for
/// kernels, so call it after synchronising. Without a fault it is cheap.
PTXGUARD_API ptxguard_fault *ptxguard_take_fault(void);

/// 1 if there is a fault to take. A suppressed one does not count.
PTXGUARD_API int ptxguard_has_fault(void);

/// The lines that a CUDA C++ program prints at its exit of what was suppressed,
/// or "". Call it after synchronising. They last until the thread's next call.
PTXGUARD_API const char *ptxguard_suppression_summary(void);

/// What only a front end can know of a fault. A null or zero member changes
/// nothing.
typedef struct ptxguard_amendment {
  size_t struct_size;
  const char *function;
  const char *name;
  /// The layout of an object that no launch described, such as a shared array.
  const ptxguard_array *array;
  /// For generated source, the places that the user wrote. There are as many
  /// frames as the fault has, and their roles are ignored.
  const ptxguard_frame *frames;
  const ptxguard_frame *origin;
  /// The text of the fault's line, for the message to quote.
  const char *source_line;
  /// The place of a parameter among the user's arguments, from 1.
  size_t argument;
  /// As `frames` and `source_line`, for the other access of a race.
  const ptxguard_frame *other_frames;
  const char *other_source_line;
} ptxguard_amendment;

/// Changes \p fault, with all that follows for its members but `report` and
/// `object`. Pointers that were read from it before are no longer valid.
PTXGUARD_API ptxguard_curesult ptxguard_fault_amend(
    ptxguard_fault *fault, const ptxguard_amendment *amendment);

PTXGUARD_API void ptxguard_fault_free(ptxguard_fault *fault);

/// Each place reports once, and at most 64 places do. This waits for the work
/// of the current context, then lets its places report again. No other thread
/// may launch in that context meanwhile. Faults not yet taken are kept.
PTXGUARD_API ptxguard_curesult ptxguard_rearm(void);

//===----------------------------------------------------------------------===//
// Other libraries of the process
//===----------------------------------------------------------------------===//

/// Code that is built with the plugin prints a fault and ends the process. From
/// now on, a shared library that makes its first call of CUDA leaves its faults
/// for ptxguard_take_fault() instead, and is never unloaded. Those that are
/// still there at the exit it prints.
PTXGUARD_API void ptxguard_supervise_libraries(void);

/// How many libraries have done so.
PTXGUARD_API size_t ptxguard_supervised_count(void);

/// Does for all supervised libraries, and for those to come, what Allocator.h
/// does for one: a pool has handed out the \p size bytes at \p begin or, with a
/// size of 0, has taken them back. Parts must not overlap. They also bound
/// the pointers that a kernel of ptxguard_launch() loads from memory.
PTXGUARD_API void ptxguard_note_part(uint64_t begin, uint64_t size);

/// Makes cudaStreamSynchronize fail with cudaErrorIllegalAddress while there is
/// a fault to take, but only where the loaded shared library of this name calls
/// it. Returns 0 if that library does not import the function, or takes it from
/// another CUDA runtime than an earlier one did.
PTXGUARD_API int ptxguard_fail_waits_of(const char *library);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
} // extern "C"
#endif

#endif // PTXGUARD_PTXGUARD_H
