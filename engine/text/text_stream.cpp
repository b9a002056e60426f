#include "engine/text/text_stream.h"

#include "engine/text/unicode.h"

namespace headcheck {

std::string TextStream::push(std::int32_t id) {
    pending_ += tokenizer_.bytesOf(id);
    return takeWholeCharacters(pending_);
}

std::string TextStream::finish() {
    return asValidUtf8(std::exchange(pending_, ""));
}

}  // namespace headcheck
