//===- Text.cpp - Building a message --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Text.h"
#include <algorithm>
#include <cstdio>

using namespace ptxguard::host;

void Text::add(const char *Format, ...) {
  va_list Values;
  va_start(Values, Format);
  addList(Format, Values);
  va_end(Values);
}

void Text::addList(const char *Format, va_list Values) {
  va_list Trial;
  va_copy(Trial, Values);
  size_t Wanted = std::max(std::vsnprintf(nullptr, 0, Format, Trial), 0);
  va_end(Trial);
  if (Size + Wanted >= Room) {
    size_t NewRoom = 2 * (Size + Wanted) + 256;
    void *Grown = std::realloc(Characters, NewRoom);
    if (!Grown)
      return;
    Characters = static_cast<char *>(Grown);
    Room = NewRoom;
  }
  std::vsnprintf(Characters + Size, Room - Size, Format, Values);
  Size += Wanted;
}

void Text::truncate(size_t NewSize) {
  if (NewSize < Size)
    Characters[Size = NewSize] = 0;
}

/// The length of the UTF-8 character that starts \p Bytes, or 0 if none does.
/// libc's decoders go by the program's locale.
static int characterLength(const char *Bytes) {
  auto First = static_cast<unsigned char>(*Bytes);
  if (First < 0x80)
    return 1;
  if (First < 0xc0 || First >= 0xf8)
    return 0;
  int Length = First < 0xe0 ? 2 : First < 0xf0 ? 3 : 4;
  unsigned Code = First & (0x7f >> Length);
  for (int At = 1; At < Length; ++At) {
    if ((Bytes[At] & 0xc0) != 0x80)
      return 0;
    Code = Code << 6 | (Bytes[At] & 0x3f);
  }
  unsigned Least = Length == 2 ? 0x80 : Length == 3 ? 0x800 : 0x10000;
  bool IsSurrogate = Code >= 0xd800 && Code < 0xe000;
  return Code >= Least && Code <= 0x10ffff && !IsSurrogate ? Length : 0;
}

void Text::addQuoted(const char *Value) {
  add("\"");
  while (*Value) {
    int Length = characterLength(Value);
    if (!Length)
      add("\\ufffd");
    else if (*Value == '"' || *Value == '\\')
      add("\\%c", *Value);
    else if (Length == 1 && *Value < ' ')
      add("\\u%04x", *Value);
    else
      add("%.*s", Length, Value);
    Value += std::max(Length, 1);
  }
  add("\"");
}

void Text::addEvent(const char *Level, const char *Message, bool AsJSON) {
  if (!AsJSON)
    return add("ptxguard: %s: %s\n", Level, Message);
  add("{\"version\":1,\"event\":\"%s\",\"message\":", Level);
  addQuoted(Message);
  add("}\n");
}
