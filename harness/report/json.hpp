#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

#include "harness/tools/fuzz/fuzz.hpp"
#include "harness/tools/run/run.hpp"

// The reports of --json. They hold no times, so the same run gives the same file.
namespace podlift::harness {

using Json = nlohmann::ordered_json;

inline constexpr int report_format = 1;

// {"format": 1, "routines": [...]}, with the keys of `more` after those.
void write_report(const std::filesystem::path& path, const Json& routines, const Json& more = Json::object());

Json json_of(const RoutineReport& routine, OracleKind oracle);
Json json_of(const std::string& name, const RunReport& run);

// An array of strings such as "0x4d7120".
Json hex_list(const auto& addresses) {
    Json list = Json::array();
    for (const Address address : addresses) list.push_back(hex(address));
    return list;
}

} // namespace podlift::harness
