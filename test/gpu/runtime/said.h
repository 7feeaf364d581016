#pragma once

#include "../check.h"

#include <string>
#include <sys/mman.h>
#include <unistd.h>

// For a program that reads its own reports: they go to a file in place of stderr.
inline const int report_file = dup2(memfd_create("reports", 0), STDERR_FILENO);

// What has been reported since the last call, without the folders of its paths.
inline std::string said() {
  static off_t done = 0;
  std::string text(1 << 16, 0);
  text.resize(pread(report_file, text.data(), text.size(), done));
  done += text.size();
  for (size_t slash; (slash = text.rfind('/')) != text.npos;) {
    size_t start = text.find_last_of(" \n", slash) + 1;
    text.erase(start, slash + 1 - start);
  }
  return text;
}

inline int failures = 0;

// Requires one report, which holds each of `parts`, or none if there are no parts. It must list no
// second candidate for a line.
inline void expect_said(const std::vector<std::string> &parts, int line = __builtin_LINE()) {
  std::string text = said();
  bool holds = text.find("\nptxguard:") == text.npos && text.empty() == parts.empty();
  holds &= text.find("\n    or ") == text.npos;
  for (const std::string &part : parts) holds &= text.find(part) != text.npos;
  failures += !holds;
  if (!holds || getenv("SHOW_REPORTS"))
    printf("%s at line %d:\n%s", holds ? "ok" : "FAIL", line, text.c_str());
}

inline int verdict() {
  puts(failures ? "FAIL" : "PASS");
  return failures != 0;
}
