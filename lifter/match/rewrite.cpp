#include <fmt/format.h>

#include <algorithm>

#include "lifter/image/dispatcher.hpp"
#include "lifter/manifest/document.hpp"
#include "lifter/manifest/toml_text.hpp"
#include "lifter/match/carry.hpp"
#include "lifter/match/toml_editor.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter::match {
namespace {

namespace fs = std::filesystem;

class Rewriter {
public:
    Rewriter(const Manifest& manifest, const Carried& carried, const fs::path& destination)
        : manifest_(manifest),
          carried_(carried),
          old_folder_(fs::canonical(manifest.path).parent_path()),
          new_folder_(fs::weakly_canonical(fs::absolute(destination).parent_path())),
          editor_(Document(manifest.path).lines) {}

    std::string rewrite() {
        const toml::table& root = editor_.root();
        rewrite_binary();
        if (const toml::table* globals = root["globals"].as_table()) rewrite_globals(*globals);
        if (const toml::table* code = root["code"].as_table()) rewrite_hints(*code);
        for (const CarriedRoutine& routine : carried_.routines)
            rewrite_routine(routine, *root["routine"][routine.entry->name].as_table());
        return "# Carried over to another build by `podlift match`. Older comments still speak of the old one.\n" +
               editor_.text();
    }

private:
    // An address as the manifest gives it.
    struct Written {
        Address address = 0;
        bool is_name = false;
    };

    // Empty for a routine's name.
    std::optional<Written> parse(const std::string& text) const {
        if (const auto global = manifest_.globals.find(text); global != manifest_.globals.end())
            return Written{global->second, true};
        if (!text.starts_with('0') || !parse_hex(text)) return std::nullopt;
        return Written{static_cast<Address>(*parse_hex(text))};
    }

    std::optional<Written> parse(const toml::node& value) const {
        return value.is_string() ? parse(value.as_string()->get()) : Written{*value.value<Address>()};
    }

    bool is_lost(const toml::node& value) const {
        const auto written = parse(value);
        return written && !carried_.place(written->address).address;
    }

    void move(const toml::node& value) {
        const auto written = parse(value);
        if (written && !written->is_name) editor_.set_value(value, hex(*carried_.place(written->address).address));
    }

    void note_loss(const toml::node& where, Address address) {
        editor_.note(where,
                     fmt::format("{:#x} of the old build is not placed: {}", address, carried_.place(address).remark));
    }

    void move_list(const toml::array* list) {
        if (list == nullptr) return;
        for (const toml::node& item : *list) {
            if (!is_lost(item)) {
                move(item);
                continue;
            }
            note_loss(item, parse(item)->address);
            editor_.remove_item(item);
        }
    }

    void move_path(const toml::node& value) {
        const fs::path path = value.as_string()->get();
        if (path.is_absolute() || old_folder_ == new_folder_) return;
        editor_.set_value(value, toml_string(fs::proximate(old_folder_ / path, new_folder_).string()));
    }

    void rewrite_binary() {
        const std::string hash = toml_string(carried_.matcher->new_image().sha256);
        const toml::table* binary = editor_.root()["binary"].as_table();
        if (manifest_.sha256) {
            editor_.set_value(*binary->get("sha256"), hash);
        } else {
            editor_.add_to("binary", "sha256 = " + hash);
        }
        if (binary == nullptr) return;
        for (const char* key : {"name", "check", "other_build", "patch"}) editor_.remove(*binary, key);
        // The base stays, though a global that gives it may move or be lost.
        if (const toml::node* base = binary->get("base"); base != nullptr && parse(*base)->is_name)
            editor_.set_value(*base, hex(*manifest_.load.base));
        if (const toml::array* libraries = (*binary)["lua"].as_array()) {
            for (const toml::node& item : *libraries) move_path(item);
        }
    }

    void rewrite_globals(const toml::table& globals) {
        for (const auto& [key, value] : globals) {
            const std::string name(key.str());
            const Placement& placement = carried_.globals.at(name);
            if (!placement.remark.empty())
                editor_.note(
                    value, fmt::format("{} is {}{}", name, placement.address ? "" : "not placed: ", placement.remark));
            placement.address ? move(value) : editor_.comment_out(globals, name);
        }
    }

    void rewrite_hints(const toml::table& code) {
        move_list(code["patched"].as_array());
        move_list(code["no_return"].as_array());
        move_list(code["accept_undefined"].as_array());
        move_keys(code["targets"].as_table(), [this](const toml::node& targets) { move_list(targets.as_array()); });
        move_keys(code["variants"].as_table(), [](const toml::node&) {});
        // The data after a call need not have the same length in another build, and `fuzz` learns it again.
        if (const toml::table* calls = code["resumes"].as_table()) {
            for (const auto& [key, place] : *calls) editor_.comment_out(*calls, key.str());
        }
    }

    void move_keys(const toml::table* sites, const auto& move_value) {
        if (sites == nullptr) return;
        for (const auto& [key, value] : *sites) {
            const Written site = *parse(std::string(key.str()));
            const bool is_podlifts_own = dispatcher::contains(site.address);
            const auto moved = is_podlifts_own ? site.address : carried_.place(site.address).address;
            if (!moved) {
                note_loss(value, site.address);
                editor_.comment_out(*sites, key.str());
                continue;
            }
            if (!site.is_name) editor_.rename(*sites, key.str(), toml_string(hex(*moved)));
            move_value(value);
        }
    }

    // Moves the addresses in a list: its items' values for these keys, or else the items. If one is lost, the list
    // goes.
    void move_all_or_none(const toml::table& table, const char* key, const std::vector<const char*>& item_keys) {
        const toml::array* list = table[key].as_array();
        if (list == nullptr) return;
        std::vector<const toml::node*> values;
        for (const toml::node& item : *list) {
            if (item_keys.empty()) values.push_back(&item);
            for (const char* item_key : item_keys) {
                if (const toml::node* value = toml::node_view(item)[item_key].node()) values.push_back(value);
            }
        }
        if (std::ranges::any_of(values, [&](const toml::node* value) { return is_lost(*value); }))
            return editor_.comment_out(table, key);
        for (const toml::node* value : values) move(*value);
    }

    void rewrite_routine(const CarriedRoutine& routine, const toml::table& table) {
        const RoutineEntry& entry = *routine.entry;
        const Finding& finding = routine.finding;
        editor_.remove(table, "sha256");
        editor_.remove(table, "size");
        move_all_or_none(table, "faults", {});
        move_all_or_none(table, "expect", {"reached", "faulted"});
        move_all_or_none(table, "scratch", {"address"});
        move_all_or_none(table, "equivalent", {"address"});
        if (entry.hand_port) move_path(*table.get("hand_port"));
        if (!entry.address && !entry.symbol) return;

        const char* key = entry.address ? "address" : "symbol";
        if (!finding.address && entry.not_placed) return editor_.remove(table, key);
        // Other entries can use a routine only while it is not `not_placed`.
        if (routine.lacks) {
            const char* excuse = routine.is_needed ? "lift_only" : "not_placed";
            editor_.add_beside(table, key, fmt::format("{} = {}", excuse, toml_string(*routine.lacks)));
        }
        editor_.rename(table, key, finding.address ? "address" : "not_placed");
        editor_.set_value(*table.get(key), finding.address ? hex(*finding.address)
                                                           : toml_string(fmt::format("{}: {}", name_of(finding.status),
                                                                                     finding.reason)));
    }

    const Manifest& manifest_;
    const Carried& carried_;
    fs::path old_folder_, new_folder_;
    TomlEditor editor_;
};

} // namespace

std::string rewrite_manifest(const Manifest& manifest, const Carried& carried, const fs::path& destination) {
    return Rewriter(manifest, carried, destination).rewrite();
}

} // namespace podlift::lifter::match
