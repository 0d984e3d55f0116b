#include "support/sha256.hpp"

#include <sha2.h>

#include <array>
#include <cstdint>

namespace podlift {

std::string sha256(std::string_view data) {
    std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
    return SHA256Data(reinterpret_cast<const std::uint8_t*>(data.data()), data.size(), digest.data());
}

} // namespace podlift
