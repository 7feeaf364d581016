"""The function through which IR passes an index and its extent to the passes."""

DEFINITION = """
define linkonce_odr i64 @__ptxguard_index(i64 %index, i64, i32, i8*, i32) alwaysinline {
  ret i64 %index
}
"""
