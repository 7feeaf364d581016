//===- OwnedFault.cpp - A fault for a front end ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/OwnedFault.h"
#include "host/core/Report.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/StringSaver.h"
#include <cinttypes>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::capi;
using ABI::ObjectKind;
using host::Text;

static_assert(PTXGUARD_FRAME_USER == int(ABI::FrameRole::User) &&
              PTXGUARD_FRAME_LIBRARY == int(ABI::FrameRole::Library) &&
              PTXGUARD_FRAME_MERGED == int(ABI::FrameRole::Merged) &&
              PTXGUARD_FRAME_ACCESS == int(ABI::FrameRole::Access));

static void copyDimensions(ABI::Dim3 From, unsigned (&To)[3]) {
  To[0] = From.X;
  To[1] = From.Y;
  To[2] = From.Z;
}

static std::vector<ptxguard_frame> framesOf(const host::FaultingAccess &A) {
  std::vector<ptxguard_frame> Frames;
  for (const ABI::Frame &Each : ArrayRef(A.Frames, A.NumFrames))
    Frames.push_back({Each.Function, Each.File, Each.Line, Each.Column,
                      ptxguard_frame_role(Each.Role)});
  return Frames;
}

const char *OwnedFault::save(StringRef Text) {
  return StringSaver(Strings).save(Text).data();
}

OwnedFault::OwnedFault(const host::Fault &Taken, Attribution Known, bool Halts)
    : ptxguard_fault(), Record(Taken), Known(std::move(Known)) {
  Text Report, Phrase;
  describeFault(Record, Report);
  Report.add("%s", this->Known.Calls.c_str());
  Self.sign(Report, /*AsJSON=*/false, &this->Known.Device);
  ABI::addObject(Record.Object, Phrase);
  report = save(Report.str());
  object = save(Phrase.str());
  cause = nameOf(Record.cause());
  space = nameOf(Record.Object.Where);
  kind = nameOf(Record.Kind);
  object_kind = host::nameOf(Record.Object.Kind);
  parameter = Record.Object.Kind == ObjectKind::ByValueArgument
                  ? -1
                  : Record.Object.Parameter;
  field_offset = Record.Object.FieldOffset;
  context_lost = !Record.Rival && (Halts || !Record.CanStopAlone);
  bytes = Record.Bytes;
  axis = Record.Indexed.axis();
  is_linear = Record.Indexed.isLinear();
  if (Record.Indexed.Axis) {
    axis_index = int64_t(uint64_t(Record.Indexed.asWritten(Record.Reached)) +
                         this->Known.Language.IndexBase);
    axis_size = Record.Reached.Size;
  } else if (Record.cause() == ABI::Cause::OutOfBounds || Record.Rival) {
    offset = Record.Reached.Offset;
    size = Record.Reached.Size;
  } else if (Record.cause() == ABI::Cause::Misaligned) {
    alignment = Record.Misaligned.Needed;
    misalignment = Record.Misaligned.OfAddress;
    offset = Record.Reached.isUnknown() ? 0 : Record.Reached.Offset;
    size = Record.Reached.isUnknown() ? 0 : Record.Reached.Size;
  } else if (Record.cause() == ABI::Cause::StackOverflow) {
    depth = Record.Depth;
  } else {
    address = Record.Reached.address();
  }
  other_kind = Record.Rival ? nameOf(Record.Rival->Kind) : "";
  if (Record.Rival)
    copyDimensions(Record.Rival->Thread, other_thread);
  copyDimensions(Record.Block, block);
  copyDimensions(Record.Thread, thread);
  copyDimensions(Record.Launch.Grid, grid_dim);
  copyDimensions(Record.Launch.Block, block_dim);
  shared_bytes = Record.Launch.SharedBytes;
  launch_sites = this->Known.LaunchSites.data();
  launch_site_count = this->Known.LaunchSites.size();
  rename();
  refresh();
}

void OwnedFault::rename() {
  const FrontEndInfo &Language = Known.Language;
  ABI::ObjectInfo &Object = Record.Object;
  Record.Function =
      save(Known.KernelName.empty() ? Language.nameOf(Record.Function)
                                    : Known.KernelName);
  Object.Name = save(Known.ArrayName.empty() ? Language.nameOf(Object.Name)
                                             : Known.ArrayName);
  if (Object.Parameter < 0 || Known.IsHiddenArgument)
    return;
  argument = Known.Argument ? Known.Argument
                            : Object.Parameter + 1 - Language.HiddenFirst;
  Object.Parameter = argument - 1;
}

Error OwnedFault::amend(const ptxguard_amendment &Passed) {
  ptxguard_amendment Change;
  if (Error E = readStruct(Passed, offsetof(ptxguard_amendment, argument))
                    .moveInto(Change))
    return E;
  if (Change.array) {
    Expected<ArrayInfo> Given =
        ArrayInfo::read(*Change.array, Known.Language.IsColumnMajor);
    if (!Given)
      return createStringError("in its array, " + toString(Given.takeError()));
    Known.Elements = std::move(Given->Elements);
    Known.ViewShape = std::move(Given->ViewShape);
    Known.IsAmbiguous = false;
  }
  auto Set = [&](const char *&Field, const char *Value) {
    if (Value)
      Field = save(Value);
  };
  auto Move = [&](auto &Place, const ptxguard_frame &To) {
    Set(Place.File, To.file);
    Place.Line = To.line;
    Place.Column = To.column;
  };
  Set(Record.Function, Change.function);
  Set(Record.Object.Name, Change.name);
  Set(SourceLine, Change.source_line);
  Set(OtherSourceLine, Change.other_source_line);
  if (Change.argument && argument) {
    argument = Change.argument;
    Record.Object.Parameter = argument - 1;
  }
  if (Change.origin)
    Move(Record.Object, *Change.origin);
  auto MoveFrames = [&](host::FaultingAccess &A, const ptxguard_frame *To) {
    for (uint32_t I = 0; To && I < A.NumFrames; ++I) {
      Set(A.Frames[I].Function, To[I].function);
      Move(A.Frames[I], To[I]);
    }
  };
  MoveFrames(Record, Change.frames);
  if (Record.Rival)
    MoveFrames(*Record.Rival, Change.other_frames);
  refresh();
  return Error::success();
}

bool OwnedFault::isOfView() const {
  return axis >= 0 && (Record.Indexed.IsView ||
                       (Known.Elements &&
                        !Known.Elements->hasAxis(Record.Indexed, axis_size)));
}

bool OwnedFault::isOfValue() const {
  return axis >= 0 && Record.Object.Kind == ObjectKind::Buffer;
}

/// All indices of the subscript, from 0; empty if they are not known.
Numbers OwnedFault::markedElement() const {
  const ABI::Subscript &Indexed = Record.Indexed;
  const Numbers &Shape = Known.Elements->Shape;
  if (isOfView() || Indexed.Rank != Shape.size())
    return {};
  Numbers All;
  uint64_t Others = Record.OtherIndices;
  for (auto [Axis, Extent] : enumerate(Shape)) {
    if (int(Axis) == axis) {
      All.push_back(Indexed.asWritten(Record.Reached));
      continue;
    }
    unsigned Bits = Indexed.bitsOfOthers();
    if (!isIntN(Bits, Extent))
      return {};
    All.push_back(SignExtend64(Others, Bits));
    Others = Bits == 64 ? 0 : int64_t(Others - All.back()) >> Bits;
  }
  return All;
}

/// To a user who has passed a view, that is the array.
void OwnedFault::adoptView() {
  if (!Record.Indexed.IsView || Known.ViewShape.empty())
    return;
  std::optional<Layout> View = expectedToOptional(
      Layout::make(Known.ViewShape, {}, Known.Elements->ElementBytes,
                   Known.Language.IsColumnMajor));
  if (View && View->hasAxis(Record.Indexed, axis_size)) {
    Known.Elements = std::move(View);
    Record.Indexed.IsView = false;
  }
}

void OwnedFault::findElement() {
  is_ambiguous = Known.IsAmbiguous;
  if (!Known.Elements)
    return;
  adoptView();
  const Layout &Elements = *Known.Elements;
  Array = {sizeof Array,
           name,
           uint32_t(std::max(parameter, 0)),
           field_offset,
           argument,
           uint32_t(Elements.Shape.size()),
           /*data=*/0,
           uint64_t(Elements.ElementBytes),
           Elements.Shape.data(),
           Elements.Strides.data(),
           /*view_shape=*/nullptr,
           /*view_rank=*/0};
  array = &Array;
  if (axis >= 0) {
    Numbers Reached = Index = markedElement();
    if (!Reached.empty())
      Reached[axis] = int64_t(Record.Reached.Offset);
    offset = Index.empty() ? 0 : Elements.offsetOf(Reached);
    size = Index.empty() ? 0 : Elements.Bytes;
  } else {
    // The tile's compiler, not its user, has made one access of several.
    bool Straddles = Known.Language.BlocksPerProgram && uint64_t(offset) < size;
    Index = Record.cause() == ABI::Cause::OutOfBounds || Record.Rival
                ? Elements.indexAt(Straddles ? int64_t(size) : offset)
                : Numbers();
  }
  for (int64_t &Each : Index)
    Each = uint64_t(Each) + Known.Language.IndexBase;
  index = Index.empty() ? nullptr : Index.data();
}

const char *OwnedFault::adviseOnTile(Text &Out) const {
  if (Known.Elements && Known.Elements->ElementBytes && offset < 0) {
    const Layout &Elements = *Known.Elements;
    int64_t Flat = offset / Elements.ElementBytes;
    if (int64_t Meant = Flat + (int64_t(1) << 32);
        Flat >= INT32_MIN && Meant < Elements.Bytes / Elements.ElementBytes) {
      Out.add("the offset %" PRId64 " seems to be %" PRId64
              ", which overflowed 32 bits; compute it in 64, as with %s",
              Flat, Meant, Known.Language.Spelling.WidenIndex);
      return "index-overflow";
    }
    for (int64_t Sentinel : {-100, -1})
      if (Flat == Sentinel || is_contained(Index, Sentinel)) {
        Out.add("an index is %" PRId64
                ", which often stands for padding or for none; add a mask that "
                "leaves it out",
                Sentinel);
        return "sentinel";
      }
  }
  Out.add("add a mask that leaves this element out, or tighten the one that is "
          "there");
  return "add-mask";
}

void OwnedFault::refresh() {
  const ABI::ObjectInfo &Object = Record.Object;
  const ABI::Frame *Place = Record.place();
  file = Place ? Place->File : "";
  line = Place ? Place->Line : 0;
  column = Place ? Place->Column : 0;
  function = Record.Function;
  name = Object.Name;
  origin = {"", Object.File, Object.Line, Object.Column, PTXGUARD_FRAME_USER};
  Frames = framesOf(Record);
  frames = Frames.data();
  frame_count = Frames.size();
  if (Record.Rival)
    OtherFrames = framesOf(*Record.Rival);
  other_frames = OtherFrames.data();
  other_frame_count = OtherFrames.size();
  findElement();

  Text Help, Message;
  int Base = Known.Language.IndexBase;
  advice = Known.Language.BlocksPerProgram &&
                   Record.cause() == ABI::Cause::OutOfBounds
               ? adviseOnTile(Help)
               : advise(Record, Help, Known.Language.Spelling, Base);
  // Those two go by bytes, and the layout knows better. An index that is too
  // large also leads below an array, if its stride is negative.
  bool IsRefuted =
      index &&
      (StringRef(advice) == "size-in-elements" ||
       (StringRef(advice) == "negative-index" && *min_element(Index) >= Base));
  advice = IsRefuted ? "" : advice;
  help = IsRefuted ? "" : save(Help.str());
  addMessage(Message);
  message = save(StringRef(Message.str()).rtrim('\n'));
}

/// "1, 2, 3", each with \p Base added.
template <typename Range>
static std::string listed(const Range &Values, int Base = 0) {
  return formatv("{0}", map_range(Values, [&](int64_t V) { return V + Base; }));
}

void OwnedFault::addObject(Text &Out) const {
  // To a user who passes arrays, the argument is the array, not a pointer.
  bool IsArray = Record.Object.Kind == ObjectKind::Argument ||
                 (Record.Object.Kind == ObjectKind::ArgumentField &&
                  (array || is_ambiguous || axis >= 0));
  // Such as what a closure has captured, or a value that is in no memory.
  bool HasOnlyName = !Known.ArrayName.empty() && Known.IsHiddenArgument;
  if (HasOnlyName || (isOfValue() && *name))
    Out.add("'%s'", name);
  else if (Known.IsHiddenArgument)
    Out.add("a hidden argument");
  else if (isOfValue())
    Out.add("a collection");
  else if (!IsArray)
    ABI::addObject(Record.Object, Out);
  else if (*name && Known.Language.NumbersArguments)
    Out.add("argument %u ('%s')", argument, name);
  else if (*name)
    Out.add("argument '%s'", name);
  else
    Out.add("argument %u", argument);
}

void OwnedFault::addAccess(Text &Out) const {
  if (Record.cause() == ABI::Cause::StackOverflow)
    return addRecursion(Record, Out);
  Text Object;
  addObject(Object);
  if (isOfValue())
    return Out.add("%s %s of %s", cause, kind, Object.str());
  Out.add(Record.Rival ? "%s in a %s %s of " : "%s %s %s of ", cause, space,
          kind);
  if (!index && axis < 0)
    return addReached(Record, Object.str(), Out);
  if (index)
    Out.add("element [%s] of ", listed(Index).c_str());
  Out.add("%s%s", isOfView() ? "a view of " : "", Object.str());
  if (array)
    Out.add(", which has %s (%s%s)", Known.Language.Spelling.Shape,
            listed(Known.Elements->Shape).c_str(), array->rank == 1 ? "," : "");
}

void OwnedFault::addRival(const host::FaultingAccess &Rival, Text &Out) const {
  Out.add("  nothing orders it with the %s%s by thread (%s)\n",
          Record.IsRivalInFlight ? "unfinished asynchronous " : "", other_kind,
          listed(other_thread, Known.Language.IndexBase).c_str());
  if (const ABI::Frame *Place = Rival.place())
    Out.add("  at %s:%u\n", Place->File, Place->Line);
  if (*OtherSourceLine)
    Out.add("    %s\n", OtherSourceLine);
  addCalls(Rival.Frames, Rival.Frames + Rival.NumFrames, Out);
}

void OwnedFault::addLaunchSites(Text &Out) const {
  constexpr size_t MostShown = 4;
  ArrayRef Shown = ArrayRef(Known.LaunchSites).take_back(MostShown);
  for (auto [I, Site] : enumerate(Shown))
    Out.add("  %s at %s:%u\n", I ? "  or launched" : "launched", Site.file,
            Site.line);
  if (size_t Others = launch_site_count - Shown.size())
    Out.add("    or by one of %zu more calls\n", Others);
}

void OwnedFault::addMessage(Text &Out) const {
  if (axis >= 0) {
    addIndex(Record, Out, Known.Language.IndexBase);
    Out.add("\n  ");
  }
  addAccess(Out);
  Out.add("\n");
  if (line)
    Out.add("  at %s:%u\n", file, line);
  if (*SourceLine)
    Out.add("    %s\n", SourceLine);
  addCalls(Record.Frames, Record.Frames + Record.NumFrames, Out);
  int Base = Known.Language.IndexBase;
  if (size_t Blocks = Known.Language.BlocksPerProgram)
    Out.add("  in %s, program (%zu, %u, %u) of (%zu, %u, %u)\n", function,
            block[0] / Blocks, block[1], block[2], grid_dim[0] / Blocks,
            grid_dim[1], grid_dim[2]);
  else
    Out.add("  in %s, block (%s) of (%s), thread (%s) of (%s)\n", function,
            listed(block, Base).c_str(), listed(grid_dim).c_str(),
            listed(thread, Base).c_str(), listed(block_dim).c_str());
  if (Record.Rival)
    addRival(*Record.Rival, Out);
  addLaunchSites(Out);
  Out.add("%s", Known.Calls.c_str());
  if (is_ambiguous && axis < 0 && !alignment)
    Out.add("  note: the element is not known, since several launches could "
            "have done this and their arrays may differ in shape\n");
  addHelp(Record, help, Known.Language.Spelling, Out);
  if (context_lost)
    Out.add("  help: the whole kernel had to be stopped, and that ended its "
            "CUDA context\n");
  Self.sign(Out, /*AsJSON=*/false, &Known.Device);
}
