"""What more than one front end writes into the text of LLVM IR."""

# Ends the instruction that stands for an exception, which is no exit before a barrier.
THROWS = ', !annotation !{!"throws"}'


def quoted(text: str) -> str:
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode(errors="surrogateescape")) + '"'
