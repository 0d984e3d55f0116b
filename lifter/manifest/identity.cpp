#include "lifter/manifest/identity.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {

namespace {

std::string hash_of(const Bytes& bytes) { return sha256(std::string(bytes.begin(), bytes.end())); }

CheckResult check_section(const BuildCheck& check, const Image& image) {
    const auto section = std::ranges::find(image.sections, *check.section, &Section::name);
    if (section == image.sections.end()) return {check.what, false, "no section " + *check.section};
    if (check.address.value_or(section->address) == section->address &&
        check.size.value_or(section->size) == section->size) {
        return {check.what, true};
    }
    return {check.what, false, fmt::format("{:#x} bytes at {:#x}", section->size, section->address)};
}

CheckResult run_check(const BuildCheck& check, const Image& image) {
    if (check.section) return check_section(check, image);
    const auto bytes = image.read(*check.address, check.size.value_or(check.bytes.size()));
    if (!bytes) return {check.what, false, fmt::format("nothing at {:#x}", *check.address)};
    const auto fits = [](std::optional<u8> wanted, u8 byte) { return wanted.value_or(byte) == byte; };
    if (check.sha256 ? hash_matches(*check.sha256, hash_of(*bytes)) : std::ranges::equal(check.bytes, *bytes, fits)) {
        return {check.what, true};
    }
    return {check.what, false, check.sha256 ? "sha256 " + hash_of(*bytes) : bytes_text(*bytes)};
}

std::optional<std::size_t> file_offset(const KnownPatch& patch, const Image& image) {
    if (!patch.address) return patch.offset;
    for (const Section& section : image.sections) {
        const u32 within = *patch.address - section.address;
        if (section.file_offset && within < section.size) return std::size_t{*section.file_offset} + within;
    }
    return std::nullopt;
}

// The names of the listed patches that the file has, if they are its only differences from the expected build.
std::vector<std::string> explaining_patches(const Manifest& manifest, const Image& image) {
    std::vector<std::string> names;
    std::string restored = image.file;
    for (const KnownPatch& patch : manifest.patches) {
        const std::string original(patch.original.begin(), patch.original.end());
        const auto offset = file_offset(patch, image);
        if (!offset || *offset + original.size() > restored.size()) continue;
        const std::string present = restored.substr(*offset, original.size());
        if (present == original) continue;
        if (patch.replacement && Bytes(present.begin(), present.end()) != *patch.replacement) continue;
        restored.replace(*offset, original.size(), original);
        if (std::ranges::find(names, patch.name) == names.end()) names.push_back(patch.name);
    }
    if (!manifest.sha256 || !manifest.accepts_hash(sha256(restored))) names.clear();
    return names;
}

// A hash is the surest sign of a build, and a piece of text the least sure.
const OtherBuild* find_other_build(const Manifest& manifest, const Image& image) {
    const auto first = [&](auto holds) {
        const auto found = std::ranges::find_if(manifest.other_builds, holds);
        return found == manifest.other_builds.end() ? nullptr : &*found;
    };
    for (const OtherBuild* build :
         {first([&](const OtherBuild& other) { return other.sha256 && hash_matches(*other.sha256, image.sha256); }),
          first([&](const OtherBuild& other) { return other.file_size == image.file.size(); }),
          first([&](const OtherBuild& other) {
              return other.contains && image.file.find(*other.contains) != std::string::npos;
          })}) {
        if (build != nullptr) return build;
    }
    return nullptr;
}

} // namespace

Identity identify(const Manifest& manifest, const Image& image) {
    Identity identity{.build = manifest.name.value_or(""), .patches = explaining_patches(manifest, image)};
    for (const BuildCheck& check : manifest.checks) identity.checks.push_back(run_check(check, image));

    const OtherBuild* other = find_other_build(manifest, image);
    const bool is_expected = manifest.sha256
                                 ? manifest.accepts_hash(image.sha256)
                                 : other == nullptr && std::ranges::all_of(identity.checks, &CheckResult::passed);
    if (is_expected) {
        identity.kind = Identity::Kind::expected;
        identity.patches.clear();
    } else if (!identity.patches.empty()) {
        identity.kind = Identity::Kind::patched;
    } else {
        identity.kind = other != nullptr ? Identity::Kind::other : Identity::Kind::unknown;
        identity.build = other != nullptr ? other->name : "";
    }
    return identity;
}

bool has_expected_bytes(const RoutineEntry& entry, const Image& image) {
    if (!entry.sha256) return true;
    const auto bytes = image.read(locate(entry, image), *entry.size);
    return bytes && hash_matches(*entry.sha256, hash_of(*bytes));
}

} // namespace podlift::lifter
