#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "harness/cases/case.hpp"
#include "support/error.hpp"
#include "support/spelling.hpp"

// The parts of a case file, for the other formats that hold cases.
namespace podlift::harness {

// A value in the file, which may be absent, and the way to it. Accessors throw Error if it is of another kind.
class FileValue {
public:
    // Messages call the outermost value `whole`. With a `folder`, a patch can take its bytes from a file there.
    FileValue(const nlohmann::json* json, std::string place, const char* whole = "the case",
              const std::filesystem::path* folder = nullptr)
        : json_(json), place_(std::move(place)), whole_(whole), folder_(folder) {}

    const std::filesystem::path* folder() const { return folder_; }

    bool present() const { return json_ != nullptr; }
    const nlohmann::json& json() const {
        if (!present()) fail("is missing");
        return *json_;
    }

    [[noreturn]] void fail(const std::string& problem) const {
        throw Error("{} {}", place_.empty() ? whole_ : place_.substr(1), problem);
    }

    void allow_keys(const std::vector<std::string>& known) const {
        if (!present()) return;
        if (!json_->is_object()) fail("must be an object");
        for (const auto& item : json_->items()) {
            if (std::ranges::find(known, item.key()) != known.end()) continue;
            fail(fmt::format("has the unknown key '{}'{}", item.key(), nearest_hint(item.key(), known)));
        }
    }

    FileValue operator[](const std::string& key) const {
        return {present() && json_->contains(key) ? &json_->at(key) : nullptr, place_ + "." + key, whole_, folder_};
    }

    // An absent list is empty.
    template <class Convert>
    auto list(Convert convert) const {
        std::vector<decltype(convert(*this))> items;
        if (!present()) return items;
        if (!json_->is_array()) fail("must be a list");
        for (const nlohmann::json& item : *json_)
            items.push_back(convert({&item, fmt::format("{}[{}]", place_, items.size()), whole_, folder_}));
        return items;
    }

    std::string text() const {
        if (!json().is_string()) fail("must be a string");
        return json_->get<std::string>();
    }

    bool truth_or(bool fallback) const {
        if (present() && !json_->is_boolean()) fail("must be true or false");
        return present() ? json_->get<bool>() : fallback;
    }

    template <class Number>
    Number number() const {
        std::optional<u64> value;
        if (json().is_number_unsigned()) value = json_->get<u64>();
        if (json_->is_string() && has_hex_prefix(text())) value = parse_hex(text());
        constexpr u64 highest = std::numeric_limits<Number>::max();
        if (!value || *value > highest)
            fail(fmt::format("must be a number or a hex string from 0 to \"{:#x}\"", highest));
        return static_cast<Number>(*value);
    }

    template <class Number>
    Number number_or(Number fallback) const {
        return present() ? number<Number>() : fallback;
    }

private:
    const nlohmann::json* json_;
    std::string place_;
    const char* whole_;
    const std::filesystem::path* folder_;
};

u32 to_dword(const FileValue& value);
x87::Float80 to_float80(const FileValue& value);
Bytes to_bytes(const FileValue& value);
Patch to_patch(const FileValue& value);
Layer to_layer(const FileValue& value);
// All but the routine and the set-up. `more_keys` are those that the caller reads itself.
Case to_case_inputs(const FileValue& value, std::vector<std::string> more_keys);

// Throws Error if the text nests too deeply, and else what the JSON library throws.
nlohmann::json parse_json(const std::string& text);

// What the JSON library has to say, without its own code.
std::string problem_of(const nlohmann::json::exception& error);

nlohmann::ordered_json from_float80(x87::Float80 value);
nlohmann::ordered_json from_patch(const Patch& patch);
nlohmann::ordered_json from_layer(const Layer& layer);
nlohmann::ordered_json from_case_inputs(const Case& saved);

} // namespace podlift::harness
