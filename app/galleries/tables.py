from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    String,
    Table,
    UniqueConstraint,
    false,
    true,
)

from nasion.app.db.columns import Serial, Timestamp, metadata, sealed_column


def owner(table: str) -> ForeignKey:
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


galleries = Table(
    "galleries",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("model", String, nullable=False),
    Column("fingerprint", String, nullable=False),
    Column("next_model", String),
    Column("next_fingerprint", String),
    # Names the pass over all subjects that is due: building the next model's templates, or clearing out the last's.
    Column("pass_id", String),
    # Of the model that the gallery has or is going to. The check stops a release that knows no generations from
    # aiming it at another.
    Column("generation", Integer, nullable=False, server_default="0"),
    Column("generation_of", String),
    CheckConstraint("generation_of = coalesce(next_fingerprint, fingerprint)", name="ck_galleries_generation_of"),
    # Some subjects have no template under `fingerprint` yet, so it must not be searched.
    Column("incomplete", Boolean, nullable=False, server_default=false()),
    CheckConstraint("NOT incomplete OR next_model IS NOT NULL", name="ck_galleries_incomplete"),
    Column("learn_site", Boolean, nullable=False, server_default=true()),
    Column("lesson_id", String),  # new with each row in `lessons`
    Column("lesson_due", String),  # new with each change that calls for learning, and null once that is done
    Column("max_fmr", Double),
    Column("max_fpir", Double),
    Column("require_consent", Boolean, nullable=False),
    Column("retention_days", Integer),
    Column("time_zone", String, nullable=False, server_default="UTC"),
    Column("calibration", JSON(none_as_null=True)),
    Column("calibrated_at", Timestamp),
    Column("subjects", BigInteger, nullable=False),
    # Every change takes the next number under this row's lock, so changes commit in the order of their numbers.
    Column("version", BigInteger, nullable=False),
    # New with each version. A database that is rolled back takes the same numbers again, but never the same stamps.
    Column("stamp", String),
    # A search matrix older than this version cannot catch up, and is loaded anew.
    Column("horizon", BigInteger, nullable=False),
    Column("created_at", Timestamp, nullable=False),
)

# The stamps that galleries have had lately.
stamps = Table("stamps", metadata, Column("id", String, primary_key=True), Column("at", Timestamp, nullable=False))

subjects = Table(
    "subjects",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("gallery_id", String, owner("galleries"), nullable=False),
    Column("name", String, nullable=False),  # the API's subject_id
    Column("version", BigInteger, nullable=False),  # the gallery's, at this subject's last change
    Column("display_name", String),
    Column("search_text", String, nullable=False),
    Column("metadata", JSON(none_as_null=True)),
    Column("active", Boolean, nullable=False, default=True),
    Column("valid_from", Timestamp),
    Column("valid_until", Timestamp),
    Column("consent", String),
    Column("groups", JSON, nullable=False, server_default="[]"),
    Column("failed_verifications", Integer, nullable=False, default=0),
    Column("last_failed_at", Timestamp),
    Column("created_at", Timestamp, nullable=False),
    Column("last_used_at", Timestamp, nullable=False),
    UniqueConstraint("gallery_id", "name"),
    Index(None, "gallery_id", "version"),
    Index(None, "gallery_id", "last_used_at"),
    # A search result must never name a newcomer who got a deleted subject's id.
    sqlite_autoincrement=True,
)

# What search matrices need to know of a deleted subject: the number of its row, and nothing of the person.
removals = Table(
    "removals",
    metadata,
    Column("gallery_id", String, owner("galleries"), primary_key=True),
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("subject_key", BigInteger, nullable=False),
    Column("at", Timestamp, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("digest", String, primary_key=True),  # of the gallery and the value
    Column("subject_key", BigInteger, owner("subjects"), nullable=False, index=True),
    sealed_column("value", "digest"),
)

samples = Table(
    "samples",
    metadata,
    Column("id", String, primary_key=True),
    Column("subject_key", BigInteger, owner("subjects"), nullable=False, index=True),
    Column("quality", JSON, nullable=False),
    Column("has_grey", Boolean, nullable=False),
    Column("appearance", Integer, nullable=False, server_default="0"),  # a forced sample that disagrees starts another
    Column("created_at", Timestamp, nullable=False),
    sealed_column("surface", "id", "subject_key"),
)

sample_templates = Table(
    "sample_templates",
    metadata,
    Column("sample_id", String, owner("samples"), primary_key=True),
    Column("fingerprint", String, primary_key=True),
    sealed_column("template", "sample_id", "fingerprint"),
)

# What is scored: the merge of the sample templates of each of a subject's appearances, end to end.
subject_templates = Table(
    "subject_templates",
    metadata,
    Column("subject_key", BigInteger, owner("subjects"), primary_key=True),
    Column("fingerprint", String, primary_key=True),
    sealed_column("template", "subject_key", "fingerprint"),
    Column("appearances", Integer, nullable=False, server_default="1"),
)

# What a gallery last learned of its site. `site` is null if it failed its check.
lessons = Table(
    "lessons",
    metadata,
    Column("gallery_id", String, owner("galleries"), primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("learned_at", Timestamp, nullable=False),
    Column("subjects", Integer, nullable=False),
    Column("findings", JSON, nullable=False),
    sealed_column("site", "gallery_id", "fingerprint", nullable=True),
)

# Whom it was learned from. A transaction that erases one of them cannot commit unless it erases the lesson too.
lesson_subjects = Table(
    "lesson_subjects",
    metadata,
    Column(
        "subject_key",
        BigInteger,
        ForeignKey("subjects.id", deferrable=True, initially="DEFERRED"),
        primary_key=True,
        autoincrement=False,
    ),
    Column("gallery_id", String, ForeignKey("lessons.gallery_id", ondelete="CASCADE"), nullable=False, index=True),
)
