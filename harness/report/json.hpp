#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

#include "support/spelling.hpp"

// The reports of --json hold no times, so the same run gives the same file.
namespace podlift::harness {

using Json = nlohmann::ordered_json;

inline constexpr int report_format = 1;

// Writes {"format": 1, "routines": [...]}, with the keys of `more` after those.
void write_report(const std::filesystem::path& path, const Json& routines, const Json& more = Json::object());

// Gives an array of strings such as "0x4d7120".
Json hex_list(const auto& addresses) {
    Json list = Json::array();
    for (const Address address : addresses) list.push_back(hex(address));
    return list;
}

} // namespace podlift::harness
