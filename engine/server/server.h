#pragma once

namespace headcheck {

/// Speaks the protocol of docs/protocol.md on two descriptors, and ends the process: once the input has ended and its
/// requests are done, at once if nobody reads the output any more, and after an error that leaves the device unusable.
[[noreturn]] void serveRequests(int input, int output);

}  // namespace headcheck
