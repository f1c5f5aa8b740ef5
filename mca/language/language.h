// The language framework turns native frames into those of the program's own language; its operations are struct
// rankstack_language. This is the side that receives what a component says.
#pragma once

#include <rankstack/component.h>

#include "mca/record/record.h"

namespace rankstack::mca {

struct TranslationCollector : rankstack_translation {
  // Each thread's frames must lie in `frames`.
  explicit TranslationCollector(const rankstack_native_frame* frames)
      : rankstack_translation{
            keep<record::Edit::Kind::rename>, keep<record::Edit::Kind::add>,
            [](rankstack_translation* self, const rankstack_native_frame* frame) {
              keep<record::Edit::Kind::fold>(self, frame, "", "", 0);
            },
            [](rankstack_translation* self, const char* text) { of(self).said.notes.emplace_back(text); }},
        first(frames) {}

  static TranslationCollector& of(rankstack_translation* self) { return *static_cast<TranslationCollector*>(self); }

  template <record::Edit::Kind Kind>
  static void keep(rankstack_translation* self, const rankstack_native_frame* frame, const char* function,
                   const char* file, unsigned line) {
    of(self).said.edits.push_back({Kind, static_cast<size_t>(frame - of(self).first), {function, file, {}, line, 0}});
  }

  const rankstack_native_frame* first;
  record::Translation said;
};

}  // namespace rankstack::mca
