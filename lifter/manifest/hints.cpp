#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lifter/manifest/document.hpp"
#include "support/files.hpp"

namespace podlift::lifter {

namespace {

std::string hint_lines(const CodeHints& hints) {
    const auto list = [](const std::set<Address>& addresses) {
        return fmt::format("[{:#x}]", fmt::join(addresses, ", "));
    };
    std::string text;
    if (!hints.patched.empty()) text += fmt::format("patched = {}\n", list(hints.patched));
    if (!hints.no_return.empty()) text += fmt::format("no_return = {}\n", list(hints.no_return));
    for (const auto& [site, targets] : hints.targets)
        text += fmt::format("targets.\"{:#x}\" = {}\n", site, list(targets));
    for (const auto& [site, variants] : hints.variants) {
        std::vector<std::string> texts;
        for (const Bytes& bytes : variants) texts.push_back(fmt::format("\"{:02x}\"", fmt::join(bytes, " ")));
        text += fmt::format("variants.\"{:#x}\" = [{}]\n", site, fmt::join(texts, ", "));
    }
    for (const auto& [call, place] : hints.resumes) text += fmt::format("resumes.\"{:#x}\" = {:#x}\n", call, place);
    return text;
}

// The same library at another base has other addresses.
std::string learned_key(const Image& image) {
    return fmt::format("{}@{:#x}", image.sha256, image.segments.front().address);
}

std::map<std::string, CodeHints> read_all_learned(const Manifest& manifest) {
    std::map<std::string, CodeHints> learned;
    std::error_code ignored;
    if (!std::filesystem::exists(learned_path(manifest), ignored)) return learned;
    const Document document(learned_path(manifest));
    const auto read_binaries = [&](const Field& table) {
        for (const Field& binary : table.entries()) {
            if (binary.key().find_first_not_of("0123456789abcdef@x") != std::string::npos) {
                binary.fail("'{}' is not a binary's SHA-256 and base", binary.key());
            }
            learned[binary.key()] = read_hints(binary);
        }
    };
    document.root().read({{"format", already_read}, {"binary", read_binaries}});
    return learned;
}

} // namespace

void CodeHints::merge(const CodeHints& other) {
    for (const auto& [site, more] : other.targets) targets[site].insert(more.begin(), more.end());
    patched.insert(other.patched.begin(), other.patched.end());
    no_return.insert(other.no_return.begin(), other.no_return.end());
    for (const auto& [site, more] : other.variants) variants[site].insert(more.begin(), more.end());
    for (const auto& [call, place] : other.resumes) {
        Address& known = resumes.try_emplace(call, place).first->second;
        known = std::min(known, place);
    }
}

CodeHints read_hints(const Field& table, std::set<Address>* accepted) {
    CodeHints hints;
    const auto read_targets = [&](const Field& sites) {
        for (const Field& site : sites.entries())
            each_into(hints.targets[site.key_as_address()], &Field::address)(site);
    };
    const auto read_variants = [&](const Field& sites) {
        for (const Field& site : sites.entries())
            each_into(hints.variants[site.key_as_address()], &Field::hex_bytes)(site);
    };
    const auto read_resumes = [&](const Field& calls) {
        for (const Field& call : calls.entries()) hints.resumes[call.key_as_address()] = call.address();
    };
    const auto read_accepted = [&](const Field& list) {
        if (accepted == nullptr) list.fail("'accept_undefined' belongs in the manifest's [code] table");
        each_into(*accepted, &Field::address)(list);
    };
    table.read({{"accept_undefined", read_accepted},
                {"patched", each_into(hints.patched, &Field::address)},
                {"no_return", each_into(hints.no_return, &Field::address)},
                {"targets", read_targets},
                {"variants", read_variants},
                {"resumes", read_resumes}});
    return hints;
}

std::string to_manifest_text(const CodeHints& hints) { return hints.empty() ? "" : "[code]\n" + hint_lines(hints); }

std::filesystem::path learned_path(const Manifest& manifest) {
    if (!manifest.learned_file.empty()) return manifest.learned_file;
    return std::filesystem::path(manifest.path).replace_extension(".learned.toml");
}

CodeHints read_learned(const Manifest& manifest, const Image& image) {
    return read_all_learned(manifest)[learned_key(image)];
}

void save_learned(const Manifest& manifest, const Image& image, const CodeHints& hints) {
    auto learned = read_all_learned(manifest);
    learned[learned_key(image)].merge(hints);
    std::string text =
        "# Jump targets and patched bytes that `podlift fuzz` saw, by each binary's SHA-256 and base.\n"
        "format = 1\n";
    for (const auto& [key, known] : learned) text += fmt::format("\n[binary.\"{}\"]\n{}", key, hint_lines(known));
    write_file(learned_path(manifest), text);
}

} // namespace podlift::lifter
