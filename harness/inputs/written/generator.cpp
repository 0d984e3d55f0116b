#include "harness/inputs/written/generator.hpp"

#include "harness/inputs/draft/draft.hpp"
#include "harness/inputs/lua/functions.hpp"
#include "harness/inputs/lua/sandbox.hpp"
#include "support/error.hpp"

namespace podlift::harness {

struct Generator::Parts {
    Draft draft;
    lua::Sandbox sandbox;
    std::optional<lua::Chunk> inputs;
};

Generator::Generator(const lifter::Image& image, const lifter::Manifest& manifest, const lifter::RoutineEntry& entry,
                     const GeneratorOptions& options, CallRunner call)
    : parts_(new Parts{Draft(image, manifest, entry, options, std::move(call))}) {
    auto& [draft, sandbox, inputs] = *parts_;
    for (const auto& [name, address] : manifest.globals) sandbox.define(name.c_str(), address);
    lua::add_case_functions(sandbox, draft);
    lua::watch_register_variables(sandbox);

    if (entry.inputs) inputs = sandbox.compile(*entry.inputs);
    for (const lifter::Script& library : manifest.libraries) sandbox.run(sandbox.compile(library));
    if (entry.setup) sandbox.run(sandbox.compile(*entry.setup));
    draft.finish_setup();
    sandbox.take_snapshot();
}

Generator::~Generator() = default;

Case Generator::make(u64 index) {
    auto& [draft, sandbox, inputs] = *parts_;
    try {
        draft.start_case(index);
        if (inputs) {
            sandbox.restore_snapshot();
            sandbox.set("case", index);
            sandbox.run(*inputs);
        } else {
            draft.add_junk_arguments();
        }
        lua::check_register_variables(sandbox, draft);
        return draft.finish_case();
    } catch (const Error& error) {
        throw Error("{} (in case {})", error.what(), index);
    }
}

} // namespace podlift::harness
