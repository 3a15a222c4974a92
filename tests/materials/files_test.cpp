#include <sstream>

#include "materials/sample_maps.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A folder with a small PNG under each of the names, which are parted by commas. Only its start is ever read.
class Download {
 public:
  explicit Download(const std::string& names) {
    waves(2, 2, 1).save(folder_ / "first");
    const std::string png = readBytes(folder_ / "first");
    std::istringstream list(names);
    for (std::string name; std::getline(list, name, ',');) {
      files_.push_back(folder_ / "maps" / name);
      std::filesystem::create_directories(files_.back().parent_path());
      writeBytes(files_.back(), name.ends_with(".txt") || name.ends_with(".psd") ? "text" : png);
    }
  }

  /// The files that are taken, with a plus before each mip.
  std::string found() {
    std::string text;
    for (const MapFile& map :
         findMaps(std::array{folder_ / "maps"}, [&](const std::string& line) { notes += line + '\n'; })) {
      text += (text.empty() ? "" : ",") + map.file.filename().string();
      for (const std::filesystem::path& mip : map.mips) text += '+' + mip.filename().string();
    }
    return text;
  }

  /// "name tile: count" of each material.
  std::vector<std::string> materials() const {
    std::vector<std::string> lines;
    for (const MaterialFiles& each : groupMaterials(files_)) {
      lines.push_back(each.name + (each.tile > 0 ? " " + std::to_string(each.tile) : "") + ": " +
                      std::to_string(each.maps.size()));
    }
    return lines;
  }

  std::string notes;

 private:
  ScratchFolder folder_;
  std::vector<std::filesystem::path> files_;
};

TEST(FindMaps, PassesOverPreviewsBackupsAndSecondExportsWithANoteForEach) {
  Download download(
      "W1.png,W1_1K-PNG_Color.png,W1_1K-PNG_Color.png.bak,W1_1K-PNG_NormalDX.png,W1_1K-PNG_NormalGL.png,W1.txt");
  EXPECT_EQ(download.found(), "W1_1K-PNG_Color.png,W1_1K-PNG_NormalGL.png");
  for (const char* note : {"W1.png: it is a preview", ".bak: it is a backup", "W1.txt: it is not a PNG",
                           "NormalDX.png: W1_1K-PNG_NormalGL.png is the same map"}) {
    EXPECT_THAT(download.notes, HasSubstr(note));
  }
}

TEST(FindMaps, TakesFoldersAsSitesAndToolsLeaveThem) {
  for (const auto& [names, taken] : std::initializer_list<std::pair<const char*, const char*>>{
           {"T_COL_2K.jpg,T_DISP16_2K.tif,T_DISP_2K.jpg,T_NRM16_2K.tif,T_NRM_2K.jpg,T_Sphere.png",
            "T_COL_2K.jpg,T_DISP16_2K.tif,T_NRM_2K.jpg"},
           {"x_2K_Albedo.jpg,x_4K_Albedo.jpg,x_4K_Displacement.exr,x_4K_Displacement.jpg,x_Preview.png,Thumbs/x.png",
            "x_4K_Albedo.jpg,x_4K_Displacement.exr"},
           {"x_Normal_LOD0.jpg,x_Normal_LOD1.jpg", "x_Normal_LOD0.jpg"},
           {"rock.txt,thumbnail.png,previews/a.png,textures/rock_diff_1k.jpg", "rock_diff_1k.jpg"},
           {"Wall.png,pack/wall_diff.png,pack/wall_nor_gl.png", "wall_diff.png,wall_nor_gl.png"},
           {"render.png,textures/wall_diff.png", "wall_diff.png"},
           {"photo.png,others/wall_diff.png", "photo.png"},
           {"a.png,a_mip1.jpg,a_mip1.png", "a.png+a_mip1.png"},
           {"ao.png,height.r16", "ao.png,height.r16"},
           {"c_Albedo.png,c_Bump.png,c_CoatNormal.png,c_Displacement.png,c_Normal.png",
            "c_Albedo.png,c_Displacement.png,c_Normal.png,c_Bump.png,c_CoatNormal.png"},
           {"M_Normal.png,M_Normal_OpenGL.png,M.psd,M_Height.dds,M_Height.png", "M_Height.png,M_Normal_OpenGL.png"},
           {"ao.png,ao - Copy.png,ao (1).png,ao_old.png,ao.png~,ao.png1", "ao.png"},
           {"thumb_stick.png,thumbs_up.png,thumb2.png,x_thumb_64x64.png", "thumb_stick.png,thumbs_up.png"},
           {"thumb_wall.png,wall_diff.png", "wall_diff.png"},
           {"brick.png,brick_n.png", "brick.png,brick_n.png"},
           {"preview.png,preview_normal.png", "preview.png,preview_normal.png"},
           {"photo (1).png,photo.png", "photo (1).png,photo.png"},
           {"IMG_1001.png,IMG_1002.png", "IMG_1001.png,IMG_1002.png"},
           {"ao.png,normal.dds,rough.psd", "ao.png,normal.dds,rough.psd"},
           {"a.png,a_mip2.png,a_mip1.png,b_mip0.png,b_mip1.png",
            "a.png+a_mip1.png+a_mip2.png,b_mip0.png+b_mip1.png"}}) {
    EXPECT_EQ(Download(names).found(), taken);
  }
}

TEST(FindMaps, RefusesSeveralTilesOrSeveralFoldersAndSaysWhatToDo) {
  for (const char* names : {"a.1001.png,a.1002.png", "a_Color_1001.png,a_Color_1011.png", "a_1001_ao.png,a_1002_ao.png",
                            "a_u1_v1.png,a_u2_v1.png", "one/ao.png,two/ao.png"}) {
    EXPECT_THROWS_WITH(Download(names).found(), Error, "`minidxnn build`") << names;
  }
}

TEST(GroupMaterials, GoesByWhatTheNamesShareAndByTile) {
  EXPECT_THAT(Download("Old Brick_Color.png,old_brick_normal_final.png,normal_old_brick.png,photo.png").materials(),
              ElementsAre("Old Brick: 3", "photo: 1"));
  EXPECT_THAT(
      Download("rusty_metal.png,rusty_metal_n.png,old_metal.png,w_ao_01.png,w_ao_02.png,w_col_02.png").materials(),
      ElementsAre("old_metal: 1", "rusty_metal: 2", "w_01: 1", "w_02: 2"));
  EXPECT_THAT(Download("H_Color.1001.png,H_Normal.1001.png,H_Color.1002.png,H_Color_1024.png").materials(),
              ElementsAre("H 1001: 2", "H 1002: 1", "H 1024: 1"));
  EXPECT_THAT(Download("a_u1_v1.png,a_u2_v2.png").materials(), ElementsAre("a 1001: 1", "a 1012: 1"));
  EXPECT_THAT(Download("c_07_col_1_1k.png,c_07_col_2_1k.png,c_07_nor_gl_1k.png").materials(), ElementsAre("c_07: 3"));
  EXPECT_THAT(Download("basecolor.png,normal.png").materials(), ElementsAre(": 2"));
}

TEST(GroupMaterials, TakesALoneBareNumberForAPartOfTheNameAndNotForATile) {
  using Materials = std::vector<std::string>;
  for (const auto& [names, materials] : std::initializer_list<std::pair<const char*, Materials>>{
           {"Brick_1052_BaseColor.png", {"Brick_1052: 1"}},
           {"Brick_BaseColor_1052.png,Brick_Normal_1052.png", {"Brick_1052: 2"}},
           {"Brick_1052_Old_Color_2K.png,Brick_1052_Old_ao_rough_metal.png,Wood_1053_Color.png",
            {"Brick_1052_Old: 2", "Wood_1053: 1"}},
           {"Brick_1052.png,Brick_1052_Normal.png", {"Brick_1052: 2"}},
           {"rusty_1052_metal.png,rusty_1052_metal_normal.png", {"rusty_1052_metal: 2"}},
           {"Brick_1052_Color.1001.png,Brick_1052_Color.1002.png", {"Brick_1052 1001: 1", "Brick_1052 1002: 1"}},
           {"Body_BaseColor.1001.png", {"Body 1001: 1"}},
           {"Body_BaseColor.1052.png,Body_1052_Normal.png", {"Body 1052: 2"}},
           {"Body_1001_BaseColor.png", {"Body 1001: 1"}},
           {"Body_1001_Color.png,Body_1002_Color.png,Body_1002_ao_rough_metal.png", {"Body 1001: 1", "Body 1002: 2"}},
           {"Head_1023_Color.png,Head_1024_Color.png", {"Head 1023: 1", "Head 1024: 1"}}}) {
    EXPECT_EQ(Download(names).materials(), materials) << names;
  }
  EXPECT_EQ(Download("Brick_1052_Color.png,Wood_1053_Color.png").found(), "Brick_1052_Color.png,Wood_1053_Color.png");
}

TEST(GroupMaterials, TellsOfEachFileThatItPassesOver) {
  const ScratchFolder folder;
  waves(2, 2, 1).save(folder / "ao.png");
  waves(2, 2, 1).save(folder / "ao_old.png");
  writeBytes(folder / "notes.txt", "text");
  std::vector<PassedOver> passed;
  groupMaterials(std::array{folder / "ao.png", folder / "ao_old.png", folder / "notes.txt"},
                 [&](const PassedOver& each) { passed.push_back(each); });
  EXPECT_THAT(passed, ElementsAre(testing::FieldsAre(folder / "notes.txt", HasSubstr("it is not a PNG"), true),
                                  testing::FieldsAre(folder / "ao_old.png", "it is a backup", false)));
}

TEST(GroupMaterials, NeitherDropsNorStacksPicturesWhoseNamesAreAlike) {
  for (const char* names :
       {"t_0_512_height.png,t_512_0_height.png,t_256_512_height.png,t_1024_512_height.png",
        "t_-1_0_albedo.png,t_1_0_albedo.jpg,t_0_-1_albedo.png,t_0_1_albedo.png",
        "city_1024_albedo.png,city_2048_albedo.png,heart.png,heart+.png",
        "tree_LOD0_albedo.png,tree_LOD3_albedo.png,arrow_e.png,arrow_w.png",
        "gold_14k_albedo.png,gold_18k_albedo.png,lamp_2700K_emissive.png,lamp_6500K_emissive.png",
        "sky_1k.png,sky_4k.png,icon_png.png,icon_jpg.png", "crate_c.png,crate_d.png,crate_e.png,crate_h.png",
        "box_d.png,box_l.png,box_r.png,box_u.png"}) {
    EXPECT_THAT(Download(names).materials(),
                testing::AllOf(testing::SizeIs(4), testing::Each(testing::EndsWith(": 1"))))
        << names;
  }
  EXPECT_THAT(Download("logo.png,logo_transparent.png,lava.png,lava_flow.png").materials(), testing::SizeIs(4));
}

TEST(GroupMaterials, KeepsTheUsualSetsWhole) {
  for (const char* names :
       {"w_D.png,w_E.png,w_N.png,w_R.png", "w_2K_BC.png,w_2K_N.png,w_2K_M.png,w_2K_E.png",
        "w_D.png,w_N.png,w_R.png,w_C.png", "w_diff_1k.png,w_rough_1k.png,w_rough_ao_1k.png,w_nor_gl_1k.png",
        "w_0_2048_Color.png,w_0_1024_Normal.png,w_0_512_AO.png,w_0_512_Height.png",
        "w_Gloss_Metal_Color.png,w_Gloss_Metal_AO.png,w_Gloss_Metal_Roughness.png,w_Gloss_Metal_Height.png"}) {
    EXPECT_THAT(Download(names).materials(), ElementsAre(testing::EndsWith(": 4"))) << names;
  }
  EXPECT_THAT(Download("w_a.png,w_a_n.png,w_b.png,w_b_n.png").materials(), ElementsAre("w_a: 2", "w_b: 2"));
  EXPECT_THAT(Download("x_Albedo.png,x_Normal_LOD0.png,x_Normal_LOD1.png").materials(), ElementsAre("x: 2"));
  EXPECT_THAT(Download("wall-01_albedo.png,wall_01_ao_rough_metal.png").materials(), ElementsAre("wall-01: 2"));
}

TEST(LoadMaps, AreasOfNanInAGreyMapBecomeMarkersOfNoData) {
  Image image = paint(32, 32, 1, SampleType::Float32, [](int x, int, int) { return x < 8 ? NAN : 2000.0 + x; });
  makeFinite(image, "heights");
  EXPECT_EQ(image.row(0)[7], -9999);
  EXPECT_EQ(image.row(0)[8], 2008);
}

TEST(LoadMaps, ReadsMipsSetsOptionsAndMakesValuesFinite) {
  const ScratchFolder folder;
  paint(2, 1, 1, SampleType::Float32, [](int x, int, int) { return x == 0 ? 3 : INFINITY; }).save(folder / "sun.exr");
  paint(1, 1, 1, SampleType::Float32, [](int, int, int) { return NAN; }).save(folder / "sun_mip1.exr");
  std::vector<MapFile> files = findMaps(std::array{folder.path()});
  files.at(0).options = {{"psnr", "41.5"}};
  std::vector<std::string> notes;
  const SourceMap map = loadMaps(files, [&](const std::string& line) { notes.push_back(line); }).at(0);
  EXPECT_THAT(map.image.row(0), ElementsAre(3, 3));
  EXPECT_THAT(map.mips.at(0).row(0), ElementsAre(0));
  EXPECT_EQ(map.psnr, 41.5);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("sun.exr: 1 values"), HasSubstr("sun_mip1.exr: 1 values")));
}

}  // namespace
}  // namespace minidxnn::test
