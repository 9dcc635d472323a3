#include "import/keras/Hdf5Walk.h"

#include <hdf5.h>

#include <cstring>

namespace tenon::keras {
namespace {

/// An identifier of any kind, which is negative if the call that made it failed.
class Handle {
public:
  explicit Handle(hid_t id) : id(id) {}
  Handle(const Handle &) = delete;
  Handle &operator=(const Handle &) = delete;
  ~Handle() {
    if (id >= 0)
      H5Idec_ref(id);
  }
  operator hid_t() const { return id; } // NOLINT(google-explicit-constructor)

private:
  hid_t id;
};

/// For the library call that has just failed.
Error damaged() {
  std::string cause;
  const auto keepFirst = [](unsigned depth, const H5E_error2_t *entry, void *text) -> herr_t {
    if (depth == 0 && entry->desc)
      *static_cast<std::string *>(text) = entry->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keepFirst, &cause);
  if (cause.starts_with("truncated file"))
    return badInput("the HDF5 file is cut short; copy or download it again");
  return badInput("the HDF5 file is damaged{}", cause.empty() ? "" : " (" + cause + ")");
}

Error checkStorage(hid_t dataset) {
  const Handle properties(H5Dget_create_plist(dataset));
  if (properties < 0)
    return damaged();
  if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) != 0)
    return badInput("its data is in another file, which Tenon does not open");
  for (int index = 0; index < H5Pget_nfilters(properties); ++index) {
    const H5Z_filter_t filter =
        H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32)
      return badInput("it needs HDF5 filter {}, and only gzip is supported", filter);
  }
  return Error::success();
}

/// The element type to read an array as, and the library's name for it. Nothing if it holds no numbers.
std::optional<std::pair<ElementType, hid_t>> readingTypeOf(hid_t stored) {
  switch (H5Tget_class(stored)) {
  case H5T_FLOAT:
    if (H5Tget_size(stored) > sizeof(float))
      return std::pair(ElementType::Float64, H5T_NATIVE_DOUBLE);
    return std::pair(ElementType::Float32, H5T_NATIVE_FLOAT);
  case H5T_INTEGER:
    return std::pair(ElementType::Int64, H5T_NATIVE_INT64);
  case H5T_OPAQUE:
    // HDF5 has no bfloat16, so h5py stores its bytes.
    if (H5Tget_size(stored) == 2)
      return std::pair(ElementType::BFloat16, stored);
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

Expected<std::vector<std::string>> readTexts(hid_t attribute, hid_t type, size_t byteLimit) {
  const Handle space(H5Aget_space(attribute));
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  const size_t width = H5Tget_size(type);
  if (count < 0 || width == 0 || static_cast<size_t>(count) > byteLimit / width)
    return damaged();
  std::vector<std::string> texts;
  if (count == 0)
    return texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char *> pointers(count);
    if (H5Aread(attribute, type, static_cast<void *>(pointers.data())) < 0)
      return damaged();
    for (char *text : pointers) {
      texts.emplace_back(text ? text : "");
      H5free_memory(text);
    }
    return texts;
  }
  std::string padded(count * width, '\0');
  if (H5Aread(attribute, type, padded.data()) < 0)
    return damaged();
  for (size_t start = 0; start < padded.size(); start += width)
    texts.emplace_back(&padded[start], strnlen(&padded[start], width));
  return texts;
}

class Walk {
public:
  Walk(hid_t file, size_t fileSize, int64_t byteLimit, const Hdf5Visitor &visitor)
      : file(file), fileSize(fileSize), bytesLeft(byteLimit), visitor(visitor) {}

  Error run() {
    std::vector<std::pair<std::string, bool>> links;
    const auto note = [](hid_t, const char *path, const H5L_info_t *link, void *list) -> herr_t {
      static_cast<decltype(links) *>(list)->emplace_back(path, link->type == H5L_TYPE_HARD);
      return 0;
    };
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, note, &links) < 0)
      return damaged();
    TENON_CHECK(visitObject(""));
    for (const auto &[path, isHard] : links) {
      if (!isHard)
        return badInput("'{}' is a link to another place or file, which Tenon does not follow", path);
      if (const std::string top = path.substr(0, path.find('/'));
          top != "optimizer" && top != "optimizer_weights")
        TENON_CHECK(withContext(visitObject(path), fmt::format("'{}'", path)));
    }
    return Error::success();
  }

private:
  Error visitObject(const std::string &path) {
    const Handle object(H5Oopen(file, path.empty() ? "/" : path.c_str(), H5P_DEFAULT));
    if (object < 0)
      return damaged();
    return H5Iget_type(object) == H5I_DATASET ? visitArray(path, object) : visitAttributes(path, object);
  }

  Error visitAttributes(const std::string &path, hid_t group) {
    std::vector<std::string> names;
    const auto note = [](hid_t, const char *name, const H5A_info_t *, void *list) -> herr_t {
      static_cast<decltype(names) *>(list)->emplace_back(name);
      return 0;
    };
    if (H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names) < 0)
      return damaged();
    for (const std::string &name : names) {
      const Handle attribute(H5Aopen(group, name.c_str(), H5P_DEFAULT));
      if (attribute < 0)
        return damaged();
      if (const Handle type(H5Aget_type(attribute)); H5Tget_class(type) == H5T_STRING)
        TENON_CHECK(visitor.attribute(path, name, TENON_TRY(readTexts(attribute, type, fileSize))));
    }
    return Error::success();
  }

  Error visitArray(const std::string &path, hid_t dataset) {
    TENON_CHECK(checkStorage(dataset));
    const Handle stored(H5Dget_type(dataset)), space(H5Dget_space(dataset));
    const auto type = readingTypeOf(stored);
    if (!type || H5Sget_simple_extent_type(space) == H5S_NULL)
      return Error::success();
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank = H5Sget_simple_extent_ndims(space);
    if (rank < 0 || rank > H5S_MAX_RANK || H5Sget_simple_extent_dims(space, extents.data(), nullptr) < 0)
      return damaged();
    const Extents shape(extents.begin(), extents.begin() + rank);
    const std::optional<int64_t> bytes = checkedByteSize(type->first, shape);
    if (!bytes || *bytes > bytesLeft)
      return badInput("the shape {} is too large: the arrays may take 2 GiB, and no more than the file's "
                      "size can account for",
                      formatExtents(shape));
    bytesLeft -= *bytes;
    // The library would give zeros for data that was never written.
    if (*bytes != 0 && H5Dget_storage_size(dataset) == 0)
      return badInput("the array holds no data, so the file is damaged or was not saved to the end");
    Tensor array(type->first, shape);
    if (*bytes != 0 &&
        H5Dread(dataset, type->second, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.mutableBytes()) < 0)
      return damaged();
    return visitor.array(path, array);
  }

  hid_t file;
  size_t fileSize;
  int64_t bytesLeft;
  const Hdf5Visitor &visitor;
};

Expected<hid_t> openImage(std::string_view contents, const std::string &unusedPath) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  if (H5Pset_fapl_core(access, 1 << 20, /*backing_store=*/false) < 0 ||
      H5Pset_file_image(access, const_cast<char *>(contents.data()), contents.size()) < 0)
    return damaged();
  const hid_t file = H5Fopen(unusedPath.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0)
    return damaged();
  return file;
}

} // namespace

Error walkHdf5(std::string_view contents, const std::string &unusedPath, int64_t byteLimit,
               const Hdf5Visitor &visitor) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  const Handle file(TENON_TRY(openImage(contents, unusedPath)));
  return Walk(file, contents.size(), byteLimit, visitor).run();
}

} // namespace tenon::keras
