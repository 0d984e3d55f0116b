#include "lifter/flow/assumption.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lifter/flow/site_reader.hpp"
#include "lifter/image/dispatcher.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::lifter {
namespace {

Assumption open_pointer(const Site& site) {
    const std::size_t count = site.targets.size();
    const std::string known = count == 0   ? "no target is known"
                              : count == 1 ? "1 target is known"
                                           : fmt::format("{} targets are known", count);
    if (site.address == dispatcher::handler_call) {
        return {"open_pointer",
                fmt::format("the exception handlers: {}, and the port stops at one that it lacks. State them all in "
                            "`targets.\"{:#x}\"` under [code]",
                            count == 0 ? "none is known" : fmt::format("it has {:#x}", fmt::join(site.targets, ", ")),
                            site.address),
                site.address};
    }
    return {"open_pointer",
            fmt::format("the open pointer of `{}` at {:#x}: {}, and the port stops at one that it lacks. State them "
                        "all in `targets` under [code]",
                        site.instruction->text(), site.address, known),
            site.address};
}

Assumption patched_opcode(const Site& site) {
    std::vector<std::string> texts;
    for (const Site* form : site.forms()) texts.push_back(form->instruction->text());
    return {"patched_opcode",
            fmt::format("the patched instruction at {:#x} being `{}`; the port stops at any other", site.address,
                        fmt::join(texts, "` or `")),
            site.address};
}

std::optional<Assumption> c_library_bodies(const Image& image, const std::set<Address>& functions) {
    std::vector<std::string> names;
    for (const Import& import : image.imports) {
        if (import.has_body && functions.contains(import.address)) names.push_back(toml_key(import.name));
    }
    if (names.empty()) return std::nullopt;
    return Assumption{"c_library", fmt::format("podlift's own {} {}, in place of the C library's",
                                               names.size() == 1 ? "body for the import" : "bodies for the imports",
                                               fmt::join(names, ", "))};
}

} // namespace

std::vector<Assumption> assumptions_in(const Image& image, const Program& program, const std::set<Address>& functions) {
    std::set<Address> instructions;
    for (const Address entry : functions) {
        const std::set<Address>& body = program.functions.at(entry).body;
        instructions.insert(body.begin(), body.end());
    }
    std::vector<Assumption> found;
    if (const auto bodies = c_library_bodies(image, functions)) found.push_back(*bodies);
    for (const Address address : instructions) {
        const Site& site = program.sites.at(address);
        if (!site.instruction || image.import_at(address) != nullptr) continue;
        if (site.is_open) found.push_back(open_pointer(site));
        if (site.patched_opcode) found.push_back(patched_opcode(site));
        if (site.instruction->is_port_access() && site.flow != Flow::stop) {
            found.push_back({"port_access",
                             fmt::format("the import {} in place of the hardware behind `{}` at {:#x}",
                                         image.import_at(port_import(image, *site.instruction))->name,
                                         site.instruction->text(), address),
                             address});
        }
        if (site.instruction->kind == Kind::cpuid) {
            found.push_back({"cpuid",
                             fmt::format("the fixed answer of `cpuid` at {:#x}: a Pentium II with MMX", address),
                             address});
        }
        if (site.instruction->kind == Kind::rdtsc) {
            found.push_back(
                {"rdtsc", fmt::format("the fixed answer of `rdtsc` at {:#x}: no time ever passes", address), address});
        }
    }
    return found;
}

std::string control_words_text(const std::set<u16>& words) {
    return fmt::format("x87 control word{} {:#x}", words.size() == 1 ? "" : "s", fmt::join(words, ", "));
}

} // namespace podlift::lifter
