#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "harness/cases/case.hpp"
#include "harness/inputs/draft/options.hpp"
#include "lifter/image/image.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::harness {

// Makes a routine's cases from its Lua. A case depends only on the seed, the routine's name and its index.
// A mistake in the Lua throws Error with the file and line.
class Generator {
public:
    // Runs the set-up. The arguments must outlive the generator.
    Generator(const lifter::Image& image, const lifter::Manifest& manifest, const lifter::RoutineEntry& entry,
              const GeneratorOptions& options, CallRunner call);
    ~Generator();

    Case make(u64 index);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

} // namespace podlift::harness
